//! How far a profile can be trusted: which samples are lost, unnamed or cut short, and why.
//!
//! Only the symptoms of each sample are noted. Their causes are sought at the end, once for each
//! binary.

mod cause;
mod examiner;
mod spot;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use perf_session::{ImageId, Outcome, Session};

use self::cause::Judge;
pub use self::cause::{Cause, Effect};
pub use self::examiner::Checks;
use self::examiner::{Examiner, Tally};
pub use self::spot::SpotCheck;

/// The samples that one cause has affected in one way, in one binary.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub cause: Cause,
    /// What that did to the samples.
    pub effect: Effect,
    /// The binary that is to blame: the first, of several with its name and build id.
    pub image: Option<ImageId>,
    /// How many samples there are.
    pub samples: u64,
}

/// What is wrong with a recording's samples.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The samples that it has.
    pub samples: u64,
    /// Those with a call chain.
    pub stacks: u64,
    /// The samples that it has or lacks, with any effect but [`Effect::UnnamedCaller`].
    pub affected: u64,
    /// The findings, the most samples first.
    pub findings: Vec<Finding>,
    totals: BTreeMap<Effect, u64>,
}

impl Diagnosis {
    /// Runs a session and examines every sample.
    ///
    /// ```
    /// use perf_analysis::health::{Cause, Checks, Diagnosis};
    /// # use perf_format::{Attr, Endian, Reader, SampleType, write::Recording};
    /// # use perf_session::{Session, Settings};
    ///
    /// # let attr = Attr::cpu_clock(SampleType::empty());
    /// # let recording = Recording::new(Endian::Little).event("cpu-clock", attr);
    /// let recording = recording.mmap(0x1000..0x2000, 0, "/no/such/file").sample(0x1234);
    /// # let input = std::io::Cursor::new(recording.into_file()?);
    /// let session = Session::new(Reader::from_stream(input)?, Settings::default());
    /// let (diagnosis, _) = Diagnosis::collect(session, Checks::default());
    /// assert_eq!(diagnosis.findings[0].cause, Cause::MissingBinary);
    /// assert_eq!(diagnosis.percent(diagnosis.affected), 100.0);
    /// # Ok::<(), perf_format::Error>(())
    /// ```
    pub fn collect(session: Session, checks: Checks) -> (Self, Outcome) {
        let images = Arc::clone(session.images());
        let new = || Examiner::new(Arc::clone(&images), checks);
        let (examiners, outcome) = session.fold(new, |examiner, item| examiner.add(item, 1));
        (Self::new(examiners, &outcome), outcome)
    }

    /// Joins the examiners of a session that has run.
    fn new(examiners: impl IntoIterator<Item = Examiner>, outcome: &Outcome) -> Self {
        let mut tally = Tally::default();
        examiners.into_iter().for_each(|it| tally.absorb(it.tally));
        let mut diagnosis = Self {
            samples: tally.samples,
            stacks: tally.stacks,
            ..Self::default()
        };
        let judge = Judge::new(outcome);
        let mut counts = BTreeMap::new();
        let mut note = |verdict, samples| *counts.entry(verdict).or_default() += samples;

        for ((own, end), samples) in tally.samples_by_symptom {
            let verdicts = [
                own.and_then(|it| judge.name(it)),
                end.map(|it| judge.cut(it)),
            ];
            diagnosis.affected += if verdicts == [None, None] { 0 } else { samples };
            for verdict in verdicts.into_iter().flatten() {
                *diagnosis.totals.entry(verdict.1).or_default() += samples;
                note(verdict, samples);
            }
        }
        for (gap, samples) in tally.callers {
            let (cause, image) = judge.gap(gap);
            note((cause, Effect::UnnamedCaller, image), samples);
        }
        diagnosis
            .totals
            .insert(Effect::UnnamedCaller, tally.with_unnamed_caller);
        for (cause, effect, samples) in cause::losses(outcome) {
            let total = diagnosis.totals.entry(effect).or_default();
            *total = total.saturating_add(samples);
            diagnosis.affected = diagnosis.affected.saturating_add(samples);
            note((cause, effect, None), samples);
        }

        let finding = |((cause, effect, image), samples)| Finding {
            cause,
            effect,
            image,
            samples,
        };
        diagnosis.findings = counts.into_iter().map(finding).collect();
        diagnosis.findings.sort_by_key(|it| Reverse(it.samples));
        diagnosis
    }

    /// How many samples have this effect.
    pub fn total(&self, effect: Effect) -> u64 {
        self.totals.get(&effect).copied().unwrap_or(0)
    }

    /// A number of samples, as a share of all that should have been recorded.
    pub fn percent(&self, samples: u64) -> f64 {
        let all = [
            self.samples,
            self.total(Effect::Lost),
            self.total(Effect::Throttled),
        ];
        100.0 * samples as f64 / all.map(|it| it as f64).iter().sum::<f64>().max(1.0)
    }

    /// The causes, each with the samples that it has affected, the most first. Those that have
    /// only left callers unnamed come last, with 0.
    pub fn causes(&self) -> Vec<(Cause, u64)> {
        let mut causes: Vec<(Cause, u64)> = Vec::new();
        for finding in &self.findings {
            let samples = if finding.effect == Effect::UnnamedCaller {
                0
            } else {
                finding.samples
            };
            match causes.iter_mut().find(|(cause, _)| *cause == finding.cause) {
                Some((_, total)) => *total += samples,
                None => causes.push((finding.cause, samples)),
            }
        }
        causes.sort_by_key(|(_, samples)| Reverse(*samples));
        causes
    }
}
