//! Compares the programs' costs and holds ferf to its targets.

use std::fmt::Write;

use anyhow::{Context, Result};

use super::measure::Cost;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A perf. One that cannot read the recording is left out of the comparison.
    Reference,
    /// Another program, which ferf must be faster than if it runs.
    Peer,
    /// Must succeed and stay within the memory target, but may take any time.
    Shown,
    /// Must meet both targets.
    Judged,
    /// Must meet the target for speed, and may take any memory.
    Timed,
}

pub struct Contender {
    pub name: String,
    pub role: Role,
    pub cost: Result<Cost>,
}

pub struct Verdict {
    pub text: String,
    pub is_met: bool,
}

/// Makes the table, given how many times faster than the fastest perf ferf must be.
pub fn judge(contenders: &[Contender], target: f64) -> Result<Verdict> {
    let references = contenders.iter().filter(|c| c.role == Role::Reference);
    let best = references
        .filter_map(|contender| contender.cost.as_ref().ok().copied())
        .reduce(|a, b| Cost {
            seconds: a.seconds.min(b.seconds),
            megabytes: a.megabytes.min(b.megabytes),
        })
        .context("no perf can read the recording")?;
    let mut text = format!(
        "{:20}{:>10}{:>10}{:>9}{:>9}\n",
        "", "time", "peak", "speed", "memory"
    );
    let mut is_met = true;
    for Contender { name, role, cost } in contenders {
        write!(text, "  {name:18}")?;
        let Cost { seconds, megabytes } = match cost {
            Ok(cost) => cost,
            Err(error) => {
                writeln!(text, "  failed: {error:#}")?;
                is_met &= matches!(role, Role::Reference | Role::Peer);
                continue;
            }
        };
        let (speed, memory) = (best.seconds / seconds, megabytes / best.megabytes);
        write!(
            text,
            "{seconds:8.3} s{megabytes:7.0} MB{speed:8.1}x{memory:8.2}x"
        )?;
        if matches!(role, Role::Judged | Role::Timed) && speed < target {
            write!(text, "  MISS: under {target}x")?;
            is_met = false;
        }
        let is_faster = |other: &&Contender| {
            other.role == Role::Peer
                && other
                    .cost
                    .as_ref()
                    .is_ok_and(|cost| cost.seconds <= *seconds)
        };
        if let Some(peer) = contenders
            .iter()
            .find(is_faster)
            .filter(|_| *role == Role::Judged)
        {
            write!(text, "  MISS: slower than {}", peer.name)?;
            is_met = false;
        }
        if matches!(role, Role::Shown | Role::Judged) && memory > 1.0 {
            text.push_str("  MISS: more memory than the leanest perf");
            is_met = false;
        }
        text.push('\n');
    }
    Ok(Verdict { text, is_met })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_met(ferf: Result<Cost>) -> bool {
        let contender = |role, cost| Contender {
            name: String::new(),
            role,
            cost,
        };
        let contenders = [
            contender(Role::Reference, cost(20.0, 100.0)),
            contender(Role::Reference, cost(10.0, 300.0)),
            contender(Role::Reference, Err(anyhow::anyhow!("too old"))),
            contender(Role::Peer, cost(1.05, 900.0)),
            contender(Role::Judged, ferf),
        ];
        judge(&contenders, 10.0).unwrap().is_met
    }

    fn cost(seconds: f64, megabytes: f64) -> Result<Cost> {
        Ok(Cost { seconds, megabytes })
    }

    #[test]
    fn ferf_must_beat_a_peer() {
        let roles = [
            (Role::Reference, 99.0),
            (Role::Peer, 1.0),
            (Role::Judged, 2.0),
        ];
        let contenders = roles.map(|(role, seconds)| Contender {
            name: String::new(),
            role,
            cost: cost(seconds, 1.0),
        });
        assert!(!judge(&contenders, 10.0).unwrap().is_met);
    }

    #[test]
    fn ferf_is_held_to_the_fastest_and_the_leanest_perf() {
        assert!(is_met(cost(1.0, 100.0)));
        assert!(!is_met(cost(1.01, 100.0)));
        assert!(!is_met(cost(1.0, 101.0)));
        assert!(!is_met(Err(anyhow::anyhow!("crashed"))));
    }
}
