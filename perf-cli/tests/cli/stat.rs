//! `stat`, `stat record`, `stat report` and `list`.
//!
//! `stat/perf.txt` has what the named release of perf printed on stderr for each command. perf 7.3
//! reads the counts of four CPUs only if `SYSFS_PATH` says that four are online.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use perf_format::record::{CpuSet, Stat, StatRound};
use perf_format::write::Recording;
use perf_format::{Attr, Body, Endian, EventType, Feature, SampleType, feature::CpuCounts};
use testdata::Stage;

use crate::{Run, command, ferf, ferf_fed, fixture, stage};

/// As `stat record -a` on two cores with two threads each, with counters that shared the hardware.
fn machine(cut: impl FnOnce(&mut Vec<Stat>)) -> Vec<u8> {
    let events = [
        ("cpu-clock", EventType::SOFTWARE, 0, 250_000_000),
        ("cycles", EventType::HARDWARE, 0, 400_000_000),
        ("instructions", EventType::HARDWARE, 1, 900_000_000),
        ("branches", EventType::HARDWARE, 4, 70_000_000),
        ("branch-misses", EventType::HARDWARE, 5, 900_000),
        ("bus-cycles", EventType::HARDWARE, 6, 0),
    ];
    let (mut recording, mut stats) = (Recording::new(Endian::Little), Vec::new());
    for (id, (name, kind, config, value)) in (1..).zip(events) {
        let mut attr = Attr::default();
        (attr.kind, attr.config, attr.sample_type) = (kind, config, SampleType::IDENTIFIER);
        recording = recording.event(name, attr);
        stats.extend((0..4).map(|cpu| {
            let mut stat = Stat::default();
            (stat.id, stat.cpu, stat.value) = (id, cpu, value + u64::from(cpu) * value / 100 * id);
            stat.enabled = 250_000_000;
            stat.running = [
                stat.enabled,
                stat.enabled,
                166_000_000,
                stat.enabled,
                99_000_000,
                0,
            ][id as usize - 1];
            stat
        }));
    }
    cut(&mut stats);
    let (mut cpus, mut round) = (CpuSet::default(), StatRound::default());
    (cpus.cpus, round.last, round.time) = (vec![0, 1, 2, 3], true, 250_000_000);
    // No lists of siblings; a core and a socket for each CPU; no list of dies; a die for each CPU.
    let topology = [0_u32, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]
        .map(u32::to_le_bytes)
        .concat();
    let recording = recording
        .features(|features| {
            features.insert(Feature::STAT, &[]);
            features.insert(Feature::CPU_TOPOLOGY, &topology);
            features.set_text(Feature::ARCH, "x86_64")?;
            features.set_command_line(&["perf", "stat"])?;
            features.set_cpu_counts(CpuCounts::new(4, 4))
        })
        .record(
            &Body::EventUpdate(1, perf_format::record::EventUpdate::Unit(b"msec")),
            0,
        )
        .record(
            &Body::EventUpdate(1, perf_format::record::EventUpdate::Scale(1e-6)),
            0,
        )
        .record(&Body::ThreadMap(vec![(-1, b"")]), 0)
        .record(&Body::CpuMap(cpus), 0)
        .record(&Body::StatConfig(vec![(0, 1), (1, 0), (2, 1)]), 0);
    let recording = stats
        .into_iter()
        .fold(recording, |it, stat| it.record(&Body::Stat(stat), 0));
    recording
        .record(&Body::StatRound(round), 0)
        .into_file()
        .unwrap()
}

fn counts(run: &Run) -> &str {
    assert_eq!((run.code, &*run.stdout), (Some(0), ""), "{run:#?}");
    &run.stderr
}

/// The first field of each line that `-x,` prints for an event.
fn values(text: &str, event: &str) -> Vec<f64> {
    let value = |line: &str| {
        let fields: Vec<&str> = line.split(',').collect();
        let count = fields[fields.iter().position(|it| *it == event)? - 2];
        // A task that sleeps through an interval is not counted in it.
        Some(count.replace("<not counted>", "0").parse().unwrap())
    };
    text.lines().filter_map(value).collect()
}

#[test]
fn report_prints_perfs_text() {
    let stage = stage(&["stat.pipe", "stat-6.1.data", "intervals.pipe"]);
    fs::write(stage.path("machine.data"), machine(|_| {})).unwrap();
    for case in include_str!("stat/perf.txt").split("$ ").skip(1) {
        let (line, expected) = case.split_once('\n').unwrap();
        assert_eq!(
            counts(&ferf(&stage, &format!("--compat {line}"))),
            expected,
            "{line}"
        );
    }
}

/// perf 6.12 and 7.3 print the totals so far, and 7.3 cannot open the file that it wrote.
#[test]
fn report_is_right_where_perf_is_not() {
    let stage = stage(&["stat.data"]);
    let run = ferf_fed(&stage, "stat report -x,", &fixture("intervals.pipe"));
    assert_eq!(
        values(counts(&run), "page-faults")[..4],
        [40.0, 16.0, 0.0, 16.0]
    );
    let run = ferf(&stage, "stat report -i stat.data -x,");
    assert_eq!(values(counts(&run), "page-faults").len(), 1);
}

#[test]
fn report_refuses_what_it_cannot_print() {
    let stage = stage(&["flat.data", "stat.pipe"]);
    fs::write(
        stage.path("thread.data"),
        machine(|stats| stats[3].thread = 9),
    )
    .unwrap();
    fs::write(stage.path("id.data"), machine(|stats| stats[3].id = 99)).unwrap();
    for (line, expected) in [
        ("-i flat.data", "flat.data: it has no counts"),
        ("-i stat.pipe --per-core", "its counts are of tasks"),
        ("-i thread.data", "thread number 9"),
        ("-i id.data", "the id 99"),
    ] {
        let run = ferf(&stage, &format!("stat report {line}"));
        assert!(run.error().contains(expected), "{run:#?}");
    }
}

#[test]
fn mistakes_are_refused_before_the_command_runs() {
    let stage = stage(&[]);
    for (options, expected) in [
        ("-e page-fualts", "did you mean `page-faults`?"),
        ("--per-core", "need -a or -C"),
        ("--per-thread", "needs -p or -t"),
        ("-e cs -G a", "cgroups need"),
        ("-M tma_retiring", "vendors' metrics are not built in"),
        ("--table", "needs -r"),
        ("--topdown", "lacks perf's --topdown"),
        ("-j -x,", "cannot be used with"),
        ("-o none/log", "none/log: No such file"),
        ("record -r 2", "one run"),
    ] {
        let run = ferf(&stage, &format!("stat {options} touch ran"));
        assert!(run.error().contains(expected), "{run:#?}");
    }
    assert!(!stage.path("ran").exists());
}

/// A stage, unless the kernel lets this process count nothing.
fn live_stage() -> Option<Stage> {
    let stage = stage(&[]);
    let run = ferf(&stage, "stat -e task-clock true");
    let refusals = ["cannot open task-clock", "cannot count task-clock"];
    if refusals.iter().any(|words| run.stderr.contains(words)) {
        eprintln!("skipped: {}", run.stderr);
        return None;
    }
    Some(stage)
}

fn shell(stage: &Stage, options: &str, script: &str) -> Run {
    Run::of(command(stage, &format!("stat {options} sh -c")).arg(script))
}

const SPIN: &str = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done";

#[test]
fn a_command_and_its_children_are_counted() {
    let Some(stage) = live_stage() else { return };
    let events = "-x, -e task-clock:u,faults:u,duration_time,user_time,system_time";
    let script = format!("({SPIN}; for i in 1 2 3 4 5 6 7 8 9; do ls >/dev/null; done) & wait");
    let run = shell(&stage, events, &script);
    let value = |event| values(counts(&run), event)[0];
    let (counted, used) = (
        value("task-clock:u") * 1e6,
        value("user_time") + value("system_time"),
    );
    // The clock goes on while a virtual CPU is paused, so it has no upper bound.
    assert!(
        used > 0.0 && used < counted * 4.0 && value("duration_time") > used / 2.0,
        "{run:#?}"
    );
    let alone = shell(&stage, &format!("-i {events}"), &script);
    assert!(
        values(counts(&alone), "faults:u")[0] < value("faults:u") / 2.0,
        "{alone:#?}"
    );
}

#[test]
fn the_default_events_have_figures() {
    let Some(stage) = live_stage() else { return };
    let run = ferf(&stage, "stat -j true");
    let rows: Vec<serde_json::Value> = counts(&run)
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    let number = |row: usize, key: &str| rows[row][key].as_str().unwrap().parse::<f64>().unwrap();
    assert_eq!(rows[2]["metric-unit"], "faults/sec  page_faults_per_second");
    let rate = number(2, "counter-value") / number(3, "counter-value") * 1e3;
    assert!(
        (number(2, "metric-value") / rate - 1.0).abs() < 1e-3,
        "{run:#?}"
    );
    assert!(number(3, "metric-value") > 0.0, "{run:#?}");
}

/// The headings and widths are those of perf 7.3.
#[test]
fn figures_can_stand_alone() {
    let Some(stage) = live_stage() else { return };
    let alone = |options: &str| {
        let metrics = "-M cs_per_second,CPUs_utilized --metric-only --metric-no-group";
        let run = shell(&stage, &format!("{metrics} {options}"), SPIN);
        Vec::from_iter(counts(&run).lines().map(String::from))
    };
    let is_share = |text: &str| (0.0..=1.1).contains(&text.trim().parse::<f64>().unwrap());
    let text = alone("");
    assert_eq!(text[3], " cs/sec  cs_per_second  CPUs  CPUs_utilized ");
    assert!(text[4].len() == 41 && is_share(&text[4][21..]), "{text:#?}");
    let fields = alone("-x, -I 100000");
    assert_eq!(fields[0], "time,cs/sec  cs_per_second,CPUs  CPUs_utilized,");
    assert!(
        is_share(fields[1].split(',').nth(2).unwrap()),
        "{fields:#?}"
    );
    let json: serde_json::Value = serde_json::from_str(&alone("-j").concat()).unwrap();
    assert!(is_share(json["CPUs  CPUs_utilized"].as_str().unwrap()));
}

#[test]
fn the_encoding_of_a_named_event_is_shown_even_with_null() {
    let Some(stage) = live_stage() else { return };
    let run = ferf(
        &stage,
        "stat -n -vv -x, -e software/faults/u,tool/duration_time/ true",
    );
    let text = counts(&run);
    assert_eq!(text.matches("perf_event_attr:").count(), 1, "{text}");
    assert!(text.contains("0x2 (PERF_COUNT_SW_PAGE_FAULTS)"), "{text}");
    assert!(
        values(text, "software/faults/u")[0] > 10.0 && values(text, "tool/duration_time/")[0] > 0.0
    );
}

#[test]
fn the_status_is_the_commands() {
    let Some(stage) = live_stage() else { return };
    assert_eq!(shell(&stage, "", "exit 3").code, Some(3));
    let killed = shell(&stage, "-r 3", "echo run; kill -KILL $$");
    assert_eq!((killed.code, &*killed.stdout), (Some(137), "run\n"));
    assert!(killed.stderr.starts_with("sh: Killed\n"));
    assert_eq!(ferf(&stage, "stat --timeout 20 sleep 100").code, Some(143));
    assert!(
        ferf(&stage, "stat ./absent")
            .error()
            .contains("cannot run ./absent")
    );
}

#[test]
fn runs_are_repeated_and_logged() {
    let Some(stage) = live_stage() else { return };
    for _ in 0..2 {
        let run = ferf(
            &stage,
            "stat -r 3 --table --pre pwd -e cs:u -o log --append echo run",
        );
        assert_eq!(
            (
                run.text().lines().count(),
                run.text().matches("run\n").count()
            ),
            (6, 3)
        );
    }
    let log = fs::read_to_string(stage.path("log")).unwrap();
    for line in [
        "# started on ",
        "stats for 'echo run' (3 runs):",
        "# Final result:",
    ] {
        assert_eq!(log.matches(line).count(), 2, "{log}");
    }
}

#[test]
fn a_recording_has_the_counts_that_were_printed() {
    let Some(stage) = live_stage() else { return };
    for options in ["", "-I 10"] {
        let live = shell(
            &stage,
            &format!("-x, record -o counts -e task-clock:u,faults:u,cycles:u {options}"),
            SPIN,
        );
        assert_eq!(
            counts(&ferf(&stage, "stat -x, report -i counts")),
            counts(&live)
        );
    }
    let stream = command(&stage, "stat record -e faults:u echo apart")
        .output()
        .unwrap();
    assert_eq!(stream.stderr, b"apart\n");
    assert!(
        values(
            counts(&ferf_fed(&stage, "stat report -x,", &stream.stdout)),
            "faults:u"
        )[0] > 10.0
    );
}

#[test]
fn a_recording_says_which_core_each_cpu_is_in() {
    let Some(stage) = live_stage() else { return };
    counts(&ferf(&stage, "stat record -o counts -e faults:u true"));
    let header = ferf(&stage, "report --header-only -I -i counts");
    assert!(header.text().contains("# CPU 0: Core ID"), "{header:#?}");
}

#[test]
fn intervals_add_up_to_their_summary() {
    let Some(stage) = live_stage() else { return };
    let run = shell(
        &stage,
        "-x, -I 5 --summary -e faults:u",
        "sleep 0.05; ls >/dev/null",
    );
    let mut faults = values(counts(&run), "faults:u");
    assert!(run.stderr.lines().last().unwrap().starts_with("summary,"));
    assert_eq!(faults.pop(), Some(faults.iter().sum()));
}

#[test]
fn intervals_start_after_the_delay_and_stop_at_their_count() {
    let Some(stage) = live_stage() else { return };
    let line = "stat -x, -D 10 -I 10 --interval-count 3 -e duration_time -p";
    let run = ferf(&stage, &format!("{line} {}", std::process::id()));
    assert!(counts(&run).starts_with("Events disabled\nEvents enabled\n"));
    let lengths = values(&run.stderr, "duration_time");
    assert!(
        lengths.len() == 3 && lengths.iter().sum::<f64>() >= 30e6,
        "{run:#?}"
    );
}

#[test]
fn a_process_is_counted_between_enable_and_an_interrupt() {
    let Some(stage) = live_stage() else { return };
    let mut shell = stage
        .command("sh")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let line = format!(
        "stat -x, -e faults:u --per-thread -D -1 --control fd:0,1 -p {}",
        shell.id()
    );
    let mut stat = command(&stage, &line);
    let mut stat = stat
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let ask = |child: &mut std::process::Child, request: &str| {
        writeln!(child.stdin.as_mut().unwrap(), "{request}").unwrap();
        let mut answer = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut answer)
            .unwrap();
        answer
    };
    assert_eq!(ask(&mut stat, "enable"), "ack\n");
    assert_eq!(ask(&mut shell, "ls >/dev/null; echo done"), "done\n");
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&stat),
        rustix::process::Signal::INT,
    )
    .unwrap();
    let output = stat.wait_with_output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGINT));
    assert!(
        text.starts_with(&format!(
            "Events disabled\nEvents enabled\nsh-{},",
            shell.id()
        )),
        "{text}"
    );
    assert!(values(&text, "faults:u")[0] > 10.0);
    shell.wait().unwrap();
}

#[test]
fn list_shows_what_can_be_named() {
    let stage = stage(&[]);
    for (name, content) in [
        ("cpu/type", "4"),
        ("cpu/events/mem-loads", "event=0xcd"),
        ("uncore_imc_0/type", "20"),
        ("uncore_imc_0/cpumask", "0"),
        ("uncore_imc_0/events/reads", "event=4"),
        ("uncore_imc_0/events/reads.unit", "MiB"),
        ("uncore_imc_1/type", "21"),
        ("uncore_imc_1/cpumask", "0"),
        ("uncore_imc_1/events/reads", "event=4"),
    ] {
        let path = stage.path("bus/event_source/devices").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let list = |line: &str| {
        Run::of(command(&stage, &format!("list {line}")).env("SYSFS_PATH", stage.path(""))).stdout
    };
    let kernel = "  mem-loads OR cpu/mem-loads/                        [Kernel PMU event]\n  \
        uncore_imc/reads/                                  [Kernel PMU event]\n";
    assert_eq!(
        list("--no-desc pmu"),
        format!("{kernel}\ntool:\n  duration_time\n  system_time\n  user_time\n")
    );
    assert_eq!(
        list("--raw-dump -v --unit imc"),
        "uncore_imc_0/reads/ uncore_imc_1/reads/ \n"
    );
    assert_eq!(
        list("--raw-dump llc*-misses"),
        "LLC-load-misses LLC-prefetch-misses LLC-store-misses \n"
    );
    let json: serde_json::Value = serde_json::from_str(&list("-j pmu hw")).unwrap();
    assert_eq!(json[1]["Encoding"], "uncore_imc/event=4/");
    assert!(
        json.as_array()
            .unwrap()
            .iter()
            .any(|it| it["EventName"] == "ref-cycles")
    );
}
