//! The values of `record`'s options.

use std::ffi::CString;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use perf_record::event::CallGraph;
use perf_record::record::general_registers;

use crate::text::registers::RegisterNames;

/// The kernel's limit is lower still.
const LARGEST_BUFFER: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Frequency {
    Highest,
    Hertz(u64),
}

pub fn frequency(text: &str) -> anyhow::Result<Frequency> {
    if text.eq_ignore_ascii_case("max") {
        return Ok(Frequency::Highest);
    }
    let hertz = text.parse().ok().filter(|hertz| *hertz > 0);
    (hertz.map(Frequency::Hertz)).context("expected `max`, or a number from 1 up")
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Chains {
    /// A stack of 0 bytes stands for the configured size.
    pub how: CallGraph,
    pub frames: u16,
    pub defers: bool,
}

pub fn chains(text: &str) -> anyhow::Result<Chains> {
    let (mut chains, words) = (Chains::default(), Vec::from_iter(text.split(',')));
    chains.how = match words[..] {
        ["none" | "no"] => CallGraph::None,
        ["lbr"] => CallGraph::Lbr,
        ["dwarf"] => CallGraph::Dwarf(0),
        ["dwarf", size] => CallGraph::Dwarf(stack_size(size)?),
        ["fp", ref rest @ ..] => {
            for word in rest {
                match *word {
                    "defer" => chains.defers = true,
                    _ => chains.frames = word.parse().context("a number of frames")?,
                }
            }
            CallGraph::FramePointers
        }
        _ => bail!("expected fp[,FRAMES][,defer], dwarf[,BYTES] or lbr"),
    };
    Ok(chains)
}

pub fn stack_size(text: &str) -> anyhow::Result<u32> {
    let most = CallGraph::LARGEST_STACK;
    let size = text.parse().ok().filter(|it| (1..=most).contains(it));
    let problem = || format!("the size of a stack is a number of bytes from 1 to {most}");
    Ok(size.with_context(problem)?.next_multiple_of(8))
}

/// A number and one letter, which gives its unit.
fn scaled(text: &str, units: &[(char, u64)]) -> Option<u64> {
    let (digits, unit) =
        (units.iter()).find_map(|(letter, unit)| Some((text.strip_suffix(*letter)?, unit)))?;
    digits.parse::<u64>().ok()?.checked_mul(*unit)
}

fn bytes(text: &str) -> Option<u64> {
    scaled(
        text,
        &[('B', 1), ('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)],
    )
}

pub fn size(text: &str) -> anyhow::Result<u64> {
    bytes(text).context("expected a number and one of B, K, M and G")
}

/// The sizes in bytes, each rounded up to a power of two of pages.
pub fn buffers(text: &str) -> anyhow::Result<[Option<usize>; 2]> {
    let page = rustix::param::page_size() as u64;
    let one = |text: &str| -> anyhow::Result<Option<usize>> {
        if text.is_empty() {
            return Ok(None);
        }
        let size = bytes(text).or_else(|| page.checked_mul(text.parse().ok()?));
        let size = size.filter(|size| (1..=LARGEST_BUFFER).contains(size));
        let size = size.context("expected a number of pages, or a size from 4K to 1024G")?;
        Ok(Some(size.max(page).next_power_of_two().try_into()?))
    };
    let (data, trace) = text.split_once(',').unwrap_or((text, ""));
    Ok([one(data)?, one(trace)?])
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Switching {
    pub at_signal: bool,
    pub size: Option<u64>,
    pub time: Option<Duration>,
}

pub fn switching(text: &str) -> anyhow::Result<Switching> {
    let mut when = Switching::default();
    for word in text.split(',') {
        let seconds = scaled(word, &[('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)]);
        match (bytes(word), seconds) {
            (Some(size @ 1..), _) => when.size = Some(size),
            (_, Some(seconds @ 1..)) => when.time = Some(Duration::from_secs(seconds)),
            _ if word == "signal" => when.at_signal = true,
            _ => bail!("expected `signal`, a size such as 1G, or a time such as 30s"),
        }
    }
    Ok(when)
}

/// When the events are enabled and disabled in turn. They start disabled, unless the first is 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Delay(pub Vec<Duration>);

pub fn delay(text: &str) -> anyhow::Result<Delay> {
    let words: Vec<&str> = match text.parse::<i64>() {
        Ok(..0) => Vec::new(),
        Ok(_) => vec![text],
        Err(_) => {
            let ranges = text.split(',').map(|range| range.split_once('-'));
            let ranges: Option<Vec<_>> = ranges.collect();
            let ranges =
                ranges.context("expected milliseconds, -1, or ranges such as 10-20,30-40")?;
            ranges.into_iter().flat_map(<[_; 2]>::from).collect()
        }
    };
    let times = words
        .iter()
        .map(|word| word.trim().parse().map(Duration::from_millis));
    let times: Vec<Duration> = times.collect::<Result<_, _>>()?;
    ensure!(times.is_sorted_by(|a, b| a < b), "the times must rise");
    Ok(Delay(times))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Snapshots {
    pub at_end: bool,
    pub size: usize,
}

pub fn snapshots(text: &str) -> anyhow::Result<Snapshots> {
    let digits = text.trim_start_matches('e');
    Ok(Snapshots {
        at_end: digits != text,
        size: if digits.is_empty() {
            usize::MAX
        } else {
            digits.parse()?
        },
    })
}

/// cargo-flamegraph writes `-z=N`.
pub fn level(text: &str) -> anyhow::Result<i32> {
    let level = text.trim_start_matches('=').parse().ok();
    (level.filter(|level| (0..=22).contains(level))).context("expected a level from 1 to 22")
}

pub fn clock(text: &str) -> anyhow::Result<i32> {
    Ok(
        match text.to_ascii_lowercase().trim_start_matches("clock_") {
            "monotonic" | "mono" => libc::CLOCK_MONOTONIC,
            "monotonic_raw" | "raw" => libc::CLOCK_MONOTONIC_RAW,
            "realtime" | "real" => libc::CLOCK_REALTIME,
            "boottime" | "boot" => libc::CLOCK_BOOTTIME,
            "tai" => libc::CLOCK_TAI,
            number => (number.parse().ok()).context(
                "expected monotonic, monotonic_raw, realtime, boottime, tai or a number",
            )?,
        },
    )
}

/// A mask of registers. No names stand for all the general ones.
pub fn registers(text: &str) -> anyhow::Result<u64> {
    let all = general_registers().context("this architecture's registers cannot be sampled")?;
    let (names, numbers) = (
        RegisterNames::native(),
        (0..64).filter(|it| all >> it & 1 != 0),
    );
    let bit = |name: &str| {
        let found = (numbers.clone()).find(|it| names.name(*it).eq_ignore_ascii_case(name));
        found.map(|number| 1 << number).ok_or_else(|| {
            let known: Vec<&str> = numbers.clone().map(|it| names.name(it)).collect();
            anyhow!("available registers: {}", known.join(" "))
        })
    };
    match text {
        "" => Ok(all),
        _ => (text.split(',')).try_fold(0, |mask, name| Ok(mask | bit(name)?)),
    }
}

pub fn user(text: &str) -> anyhow::Result<u32> {
    let name = CString::new(text)?;
    // SAFETY: options are read before any thread starts, and the entry is used at once.
    let entry = unsafe { libc::getpwnam(name.as_ptr()).as_ref().map(|it| it.pw_uid) };
    entry.or(text.parse().ok()).context("there is no such user")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_become_powers_of_two_of_pages() {
        let page = rustix::param::page_size();
        assert_eq!(buffers("3,1M").unwrap(), [Some(4 * page), Some(1 << 20)]);
        assert_eq!(buffers(",1B").unwrap(), [None, Some(page)]);
        for bad in ["0", "-1", "1T", "99999999999999999999", "4096G"] {
            assert!(buffers(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_file_can_be_switched_for_several_reasons() {
        let when = switching("2m,signal,3M").unwrap();
        assert_eq!((when.at_signal, when.size), (true, Some(3 << 20)));
        assert_eq!(when.time, Some(Duration::from_secs(120)));
        assert!(switching("5").is_err() && switching("0s").is_err());
    }

    #[test]
    fn delays_are_times_at_which_the_events_turn() {
        let turns =
            |text| delay(text).map(|it| Vec::from_iter(it.0.iter().map(Duration::as_millis)));
        assert_eq!(turns("-1").unwrap(), []);
        assert_eq!(turns("50").unwrap(), [50]);
        assert_eq!(turns("0-20,30-40").unwrap(), [0, 20, 30, 40]);
        assert!(turns("20-10").is_err() && turns("1,2").is_err());
    }

    #[test]
    fn a_stack_is_copied_in_whole_words() {
        assert_eq!(chains("dwarf,1001").unwrap().how, CallGraph::Dwarf(1008));
        assert_eq!(chains("fp,32,defer").unwrap().frames, 32);
        assert!(chains("dwarf,65529").is_err() && chains("lbr,1").is_err());
    }
}
