//! `-e`, and the options that apply to the events before them.

use anyhow::{Context, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command};
use perf_format::{AttrFlags, Endian, Metadata};
use perf_record::event::{Catalog, Selector};

use crate::compat::Release;
use crate::text::attr::AttrText;

/// What `-vv` prints of the events.
pub fn attributes(events: &[Selector], release: Release) -> String {
    let (rule, metadata) = ("-".repeat(60), Metadata::of_events(&[], Endian::NATIVE));
    let mut text = String::new();
    for event in events.iter().filter(|it| it.tool().is_none()) {
        text += &format!("{rule}\nperf_event_attr:\n");
        for (name, value) in AttrText::new(&metadata, release).fields(&event.attr) {
            text += &format!("  {name:<32} {value}\n");
        }
        text += &format!("{rule}\n");
    }
    text
}

/// The options, in the order of the command line.
#[derive(Debug, Default)]
pub struct EventArgs(Vec<(Step, String)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Events,
    Filter,
    ExcludeSelf,
    Cgroups,
}

const STEPS: [(&str, Step); 4] = [
    ("event", Step::Events),
    ("filter", Step::Filter),
    ("exclude-perf", Step::ExcludeSelf),
    ("cgroup", Step::Cgroups),
];

impl clap::Args for EventArgs {
    fn augment_args(command: Command) -> Command {
        let [events, filter, exclude, cgroups] =
            STEPS.map(|(name, _)| Arg::new(name).long(name).action(ArgAction::Append));
        command.args([
            events
                .short('e')
                .value_name("EVENT,...")
                .help("Events to measure: see `ferf list`"),
            filter
                .value_name("FILTER")
                .help("Have the kernel filter the events of the last -e"),
            // Unlike a switch, this keeps the place of each use.
            (exclude.num_args(0).default_missing_value(""))
                .help("Leave ferf itself out of the tracepoints of the last -e"),
            (cgroups.short('G').value_name("NAME,..."))
                .help("A cgroup for each earlier event in turn, or one for all"),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for EventArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for (name, step) in STEPS {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            let places = matches.indices_of(name).into_iter().flatten();
            given.extend(
                places
                    .zip(values)
                    .map(|(place, value)| (place, (step, value.clone()))),
            );
        }
        given.sort_by_key(|it| it.0);
        Ok(Self(given.into_iter().map(|it| it.1).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

impl EventArgs {
    /// Whether there is a `-e`.
    pub fn names_events(&self) -> bool {
        self.0.iter().any(|(step, _)| *step == Step::Events)
    }

    /// The events that were named, or else those of `default`, which may be empty.
    pub fn selectors(&self, catalog: &Catalog, default: &str) -> anyhow::Result<Vec<Selector>> {
        let mut events = match self.names_events() || default.is_empty() {
            true => Vec::new(),
            false => catalog.parse(default)?,
        };
        let (mut latest, mut cgroups) = (0, 0);
        for (step, value) in &self.0 {
            match step {
                Step::Events => {
                    latest = events.len();
                    events.extend(catalog.parse(value)?);
                }
                Step::Filter => {
                    ensure!(
                        !events.is_empty(),
                        "--filter goes after the -e that it applies to"
                    );
                    events[latest..]
                        .iter_mut()
                        .for_each(|it| add_filter(it, value));
                }
                Step::ExcludeSelf => {
                    let last = &mut events[latest..];
                    let fits = !last.is_empty() && last.iter().all(|it| it.tracepoint.is_some());
                    ensure!(
                        fits,
                        "--exclude-perf goes after a -e that names tracepoints"
                    );
                    let filter = format!("common_pid != {}", std::process::id());
                    last.iter_mut().for_each(|it| add_filter(it, &filter));
                }
                Step::Cgroups => add_cgroups(&mut events, value, &mut cgroups)?,
            }
        }
        Ok(events)
    }
}

/// Applies `--all-user` or `--all-kernel`, in place of each event's own `u` or `k`.
pub fn restrict(events: &mut [Selector], all_user: bool, all_kernel: bool) {
    for event in events.iter_mut().filter(|_| all_user || all_kernel) {
        event.attr.flags.set(AttrFlags::EXCLUDE_KERNEL, all_user);
        event.attr.flags.set(AttrFlags::EXCLUDE_USER, all_kernel);
        event.fixed_privilege = true;
    }
}

fn add_filter(event: &mut Selector, filter: &str) {
    event.filter = Some(match event.filter.take() {
        None => filter.into(),
        Some(earlier) if event.tracepoint.is_some() => format!("({earlier}) && ({filter})"),
        // The others take a list of address ranges.
        Some(earlier) => format!("{earlier},{filter}"),
    });
}

/// `count` is the number of names so far. An empty name leaves its event without a cgroup.
fn add_cgroups(events: &mut [Selector], list: &str, count: &mut usize) -> anyhow::Result<()> {
    for name in list.split(',') {
        if !name.is_empty() {
            let missing = || format!("no event is left for the cgroup `{name}`: -G goes after -e");
            events.get_mut(*count).with_context(missing)?.cgroup = Some(name.into());
        }
        *count += 1;
    }
    if let ([first, rest @ ..], 1) = (events, *count) {
        rest.iter_mut()
            .for_each(|it| it.cgroup.clone_from(&first.cgroup));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    fn selectors(line: &str) -> anyhow::Result<Vec<Selector>> {
        let tracefs = tempfile::tempdir()?;
        std::fs::create_dir_all(tracefs.path().join("events/a/x"))?;
        std::fs::write(tracefs.path().join("events/a/x/id"), "7")?;
        let mut command = EventArgs::augment_args(Command::new("test"));
        let words = line.split_whitespace().map(Into::into);
        let matches = crate::options::parse(&mut command, words, str::to_owned)?;
        let catalog = Catalog::at(tracefs.path(), tracefs.path());
        EventArgs::from_arg_matches(&matches)?.selectors(&catalog, "dummy")
    }

    #[test]
    fn a_filter_applies_to_the_last_list() {
        let events =
            selectors("-e a:x --exclude-perf --filter n>1 -e cs -e a:x,a:x --filter n<5").unwrap();
        let filters: Vec<&str> = events
            .iter()
            .map(|it| it.filter.as_deref().unwrap_or(""))
            .collect();
        let first = format!("(common_pid != {}) && (n>1)", std::process::id());
        assert_eq!(filters, [&first, "", "n<5", "n<5"]);
        for line in [
            "--filter n>1 -e a:x",
            "-e cs --exclude-perf",
            "-G a -e cs",
            "-e cs -G a,b",
        ] {
            assert!(
                selectors(line)
                    .unwrap_err()
                    .to_string()
                    .contains("goes after"),
                "{line}"
            );
        }
    }

    #[test]
    fn cgroups_go_to_events_in_turn() {
        let cgroups = |line| {
            let events = selectors(line).unwrap().into_iter();
            events
                .map(|it| it.cgroup.unwrap_or("-".into()))
                .collect::<String>()
        };
        assert_eq!(cgroups("-e cs,cs,cs -G a,,b"), "a-b");
        assert_eq!(cgroups("-e cs -e cs -G a -e cs"), "aa-");
        assert_eq!(cgroups("-G a"), "a");
    }
}
