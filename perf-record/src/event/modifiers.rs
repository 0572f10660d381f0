//! The letters after an event or a group.

use perf_format::AttrFlags as F;

use super::Selector;

const LETTERS: &str = "ukhGHIpPSDeWX";
/// perf's letters for counting through BPF, and for Intel's retirement latencies.
const LACKING: &str = "bR";
const MAX_PRECISION: u8 = 3;

const LEVELS: [(char, F); 3] = [
    ('u', F::EXCLUDE_USER),
    ('k', F::EXCLUDE_KERNEL),
    ('h', F::EXCLUDE_HV),
];
const SIDES: [(char, F); 2] = [('G', F::EXCLUDE_GUEST), ('H', F::EXCLUDE_HOST)];

pub(super) fn could_be(word: &str) -> bool {
    word.chars()
        .all(|letter| LETTERS.contains(letter) || LACKING.contains(letter))
}

/// Adds to the modifiers that an event has, so those of its group come after its own.
pub(super) fn apply(letters: &str, event: &mut Selector) -> Result<(), String> {
    for letter in letters.chars() {
        if letter != 'p' && letters.matches(letter).count() > 1 {
            return Err(format!("the modifier `{letter}` is given twice"));
        }
        let attr = &mut event.attr;
        match letter {
            'u' | 'k' | 'h' => {
                include(letter, &LEVELS, &mut attr.flags, event.fixed_privilege);
                event.fixed_privilege = true;
            }
            'G' | 'H' => include(letter, &SIDES, &mut attr.flags, false),
            'I' => attr.flags |= F::EXCLUDE_IDLE,
            'p' if attr.precise_ip == MAX_PRECISION => {
                return Err("the highest precision is `ppp`".into());
            }
            'p' => attr.precise_ip += 1,
            'P' => event.most_precise = true,
            'S' => event.sample_read = true,
            'W' => event.weak_group = true,
            // The kernel takes these from a leader only.
            'D' | 'e' if event.follows => {}
            'D' => attr.flags |= F::PINNED,
            'e' => attr.flags |= F::EXCLUSIVE,
            // It keeps perf from moving an event into the group before it, which is never done here.
            'X' => {}
            _ if LACKING.contains(letter) => {
                return Err(format!("the modifier `{letter}` is not supported"));
            }
            _ => {
                return Err(format!(
                    "`{letter}` is not a modifier: use the letters {LETTERS}"
                ));
            }
        }
    }
    Ok(())
}

/// The first letter of a kind leaves out the others of its kind.
fn include(letter: char, kind: &[(char, F)], flags: &mut F, is_narrowed: bool) {
    let all: F = kind.iter().map(|it| it.1).collect();
    if !is_narrowed && !flags.intersects(all) {
        *flags |= all;
    }
    *flags -= kind
        .iter()
        .filter(|it| it.0 == letter)
        .map(|it| it.1)
        .collect();
}
