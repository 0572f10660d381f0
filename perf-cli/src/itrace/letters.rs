//! The letters of `--itrace`.

use anyhow::{Context, bail, ensure};
use perf_session::{Itrace, Period};

const DEFAULT_CHAIN: usize = 16;
const DEFAULT_BRANCHES: usize = 64;
const MAX_STACK: u64 = 1024;
const SEPARATORS: [char; 2] = [' ', ','];

/// What the lists so far have asked for.
#[derive(Debug, Default)]
pub struct Wishes {
    pub itrace: Itrace,
    pub log: bool,
}

impl Wishes {
    pub fn add(&mut self, list: &str) -> anyhow::Result<()> {
        let (itrace, mut rest, mut period) = (&mut self.itrace, Rest(list), None);
        while let Some(letter) = rest.letter() {
            match letter {
                'i' | 'y' => {
                    itrace.instructions |= letter == 'i';
                    itrace.cycles |= letter == 'y';
                    period = rest.period()?.or(period);
                    itrace.period = period.unwrap_or_default();
                }
                'b' => itrace.branches = true,
                'c' => (itrace.branches, itrace.calls) = (true, true),
                'r' => (itrace.branches, itrace.returns) = (true, true),
                'x' => itrace.transactions = true,
                'w' => itrace.ptwrites = true,
                'p' => itrace.power = true,
                'o' => itrace.pebs = true,
                'I' => itrace.interrupts = true,
                'e' => {
                    itrace.errors = true;
                    while let Some(flag) = rest.flag()? {
                        itrace.hide_overflows |= flag == ('-', 'o');
                        itrace.hide_lost |= flag == ('-', 'l');
                    }
                }
                'd' => {
                    self.log = true;
                    if let Some((sign, flag)) = rest.flag()? {
                        bail!(
                            "the log has no `{sign}{flag}`: it is always written whole, to intel_pt.log"
                        );
                    }
                }
                'g' => itrace.callchain = Some(rest.size(DEFAULT_CHAIN)?),
                'G' => itrace.add_callchain = Some(rest.size(DEFAULT_CHAIN)?),
                'l' => itrace.last_branches = Some(rest.size(DEFAULT_BRANCHES)?),
                'L' => itrace.add_last_branches = Some(rest.size(DEFAULT_BRANCHES)?),
                's' => itrace.skip = rest.number()?.context("`s` needs a number")?,
                'q' => itrace.quick = itrace.quick.saturating_add(1),
                'A' => itrace.approximate_ipc = true,
                'Z' => itrace.timeless = true,
                // Events of other kinds of trace, which Intel PT never has.
                'f' | 'm' | 't' | 'a' | 'M' | 'T' => {}
                _ => bail!("there is no letter `{letter}`: see --help"),
            }
        }
        Ok(())
    }
}

/// What is left of a list.
struct Rest<'a>(&'a str);

impl Rest<'_> {
    fn letter(&mut self) -> Option<char> {
        let mut letters = self.0.trim_start_matches(SEPARATORS).chars();
        let letter = letters.next();
        self.0 = letters.as_str();
        letter
    }

    fn takes(&mut self, word: &str) -> bool {
        let rest = self.0.trim_start_matches(SEPARATORS).strip_prefix(word);
        rest.inspect(|rest| self.0 = rest).is_some()
    }

    fn number(&mut self) -> anyhow::Result<Option<u64>> {
        let text = self.0.trim_start_matches(SEPARATORS);
        let length = text.bytes().take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.0) = text.split_at(length);
        let number = (length > 0).then(|| digits.parse()).transpose();
        number.with_context(|| format!("cannot use {digits}"))
    }

    fn period(&mut self) -> anyhow::Result<Option<Period>> {
        let Some(count) = self.number()? else {
            return Ok(None);
        };
        let time = |unit: u64| Period::Nanoseconds(count.saturating_mul(unit));
        let units = [
            ("i", Period::Instructions(count)),
            ("t", Period::Ticks(count)),
            ("ms", time(1_000_000)),
            ("us", time(1_000)),
            ("ns", time(1)),
        ];
        match units.into_iter().find(|(unit, _)| self.takes(unit)) {
            Some((_, period)) => Ok(Some(period)),
            None if self.0.is_empty() => Ok(Some(time(1))),
            None => bail!("the period {count} needs a unit: i, t, ms, us or ns"),
        }
    }

    fn size(&mut self, default: usize) -> anyhow::Result<usize> {
        let size = self.number()?.unwrap_or(default as u64);
        ensure!(
            (1..=MAX_STACK).contains(&size),
            "a stack has from 1 to {MAX_STACK} entries"
        );
        Ok(size as usize)
    }

    /// A sign and a letter.
    fn flag(&mut self) -> anyhow::Result<Option<(char, char)>> {
        let Some(sign) = ['+', '-']
            .into_iter()
            .find(|sign| self.takes(&sign.to_string()))
        else {
            return Ok(None);
        };
        let flag = self.letter().filter(char::is_ascii_lowercase);
        Ok(Some((
            sign,
            flag.with_context(|| format!("`{sign}` needs a letter after it"))?,
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(list: &str) -> anyhow::Result<Itrace> {
        let mut wishes = Wishes::default();
        wishes.add(list).map(|()| wishes.itrace)
    }

    #[test]
    fn periods_have_units() {
        let cases = [
            ("i", Period::Nanoseconds(100_000)),
            ("i0", Period::Nanoseconds(0)),
            ("i1ie", Period::Instructions(1)),
            ("y, 7 t", Period::Ticks(7)),
            ("i2msy", Period::Nanoseconds(2_000_000)),
            ("i3usg", Period::Nanoseconds(3_000)),
        ];
        for (list, period) in cases {
            assert_eq!(parse(list).unwrap().period, period, "{list}");
        }
    }

    #[test]
    fn letters_take_sizes_and_flags() {
        let itrace = parse("e-olg5,L qqs12").unwrap();
        assert!(itrace.errors && itrace.hide_overflows && !itrace.hide_lost);
        assert_eq!(
            (itrace.last_branches, itrace.add_last_branches),
            (Some(64), Some(64))
        );
        assert_eq!(
            (itrace.callchain, itrace.quick, itrace.skip),
            (Some(5), 2, 12)
        );
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            ("i10g", "needs a unit"),
            ("g0", "from 1 to 1024"),
            ("l1025", "from 1 to 1024"),
            ("s", "needs a number"),
            ("s99999999999999999999", "too large"),
            ("e-", "needs a letter"),
            ("bé", "no letter `é`"),
        ];
        for (list, cause) in cases {
            let message = format!("{:#}", parse(list).unwrap_err());
            assert!(message.contains(cause), "{list}: {message}");
        }
    }
}
