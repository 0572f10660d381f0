//! What a Perfetto trace has besides samples.

use super::export;
use super::wire::Message;
use crate::{SYMBOLS, ferf, perf_text, stage};

/// The type, track and name of each track event.
fn events(trace: &[u8]) -> Vec<(u64, u64, &str)> {
    let names = Message(trace).at(&[1, 12, 2]);
    let name = |id| match id {
        0 => "",
        id => Message::find(&names, id).all(2)[0].text(),
    };
    let events = Message(trace).at(&[1, 11]).into_iter();
    (events.map(|it| (it.number(9), it.number(11), name(it.number(10))))).collect()
}

#[test]
fn traced_calls_are_nested_slices() {
    let trace = export(&stage(&["pt.data"]), "perfetto -i pt.data --tid 24001");
    let (mut depth, mut calls) = (0, Vec::new());
    for (kind, _, name) in events(&trace) {
        calls.extend((kind == 1).then(|| format!("{depth} {name}")));
        depth += if kind == 1 { 1 } else { -1 };
        assert!(depth >= 0);
    }
    assert_eq!(depth, 0);
    let first = "0 _start,1 descend,2 descend,3 leaf_copy,2 leaf_copy,1 leaf_copy,1 dispatch";
    assert_eq!(calls[..7].join(","), first);
}

#[test]
fn context_switch_records_give_each_time_on_a_cpu() {
    let stage = stage(&["pt.data", "sideband.data"]);
    let perf = perf_text("pt.data/script_--itrace=e_--show-switch-events_--show-task-events@7.3");
    let trace = export(&stage, "perfetto -i pt.data");
    let switches = Message(&trace).at(&[1, 1, 2, 4]);
    let entries = switches.iter().filter(|switch| switch.number(6) != 0);
    assert_eq!(entries.count(), perf.matches(" IN").count());

    let line = format!("script -i sideband.data --show-switch-events {SYMBOLS}");
    let entries = ferf(&stage, &line).text().matches("SWITCH IN").count();
    let trace = export(&stage, "perfetto -i sideband.data");
    let slices = events(&trace).into_iter().filter(|it| it.2 == "Running");
    assert!(entries > 0 && slices.count() == entries);
}

#[cfg(feature = "tracepoint")]
#[test]
fn the_schedulers_tracepoints_keep_their_threads() {
    let stage = stage(&["sched.data"]);
    let script = ferf(&stage, "script -i sched.data -F event,trace").stdout;
    let trace = export(&stage, "perfetto -i sched.data");
    let switches = Message(&trace).at(&[1, 1, 2, 4]);
    let lines: Vec<_> = script
        .lines()
        .filter(|it| it.contains("sched_switch"))
        .collect();
    assert!(!lines.is_empty() && lines.len() == switches.len());
    for (line, switch) in lines.iter().zip(switches) {
        let (prev, next) = line.split_once("==>").unwrap();
        for (side, field) in [(prev, 1), (next, 5)] {
            let (name, tid) = (switch.all(field)[0].text(), switch.number(field + 1));
            assert!(
                side.contains(name) && side.contains(&tid.to_string()),
                "{line}"
            );
        }
    }
    let wakings = Message(&trace).at(&[1, 1, 2, 20]).len();
    assert_eq!(wakings, script.matches("sched:sched_waking:").count());

    // The switches to a thread are samples of the others.
    let tid = Message(&trace)
        .at(&[1, 1, 2, 4])
        .iter()
        .map(|it| it.number(6))
        .max();
    let one = export(
        &stage,
        &format!("perfetto -i sched.data --tid {}", tid.unwrap()),
    );
    assert_eq!(Message(&one).at(&[1, 1, 2, 4]).len(), lines.len());
}

#[cfg(feature = "tracepoint")]
#[test]
fn other_tracepoints_are_instants_with_their_fields() {
    let stage = stage(&["payloads.data"]);
    let script = ferf(&stage, "script -i payloads.data -F event").stdout;
    let trace = export(&stage, "perfetto -i payloads.data");
    for name in ["raw_syscalls:sys_enter", "sched:sched_process_exec"] {
        let instants = events(&trace)
            .into_iter()
            .filter(|it| (it.0, it.2) == (3, name));
        assert_eq!(
            instants.count(),
            script.matches(&format!("{name}:")).count()
        );
    }
    let names = Message(&trace).at(&[1, 12, 3]);
    let is_file =
        |it: &Message<'_>| Message::find(&names, it.number(1)).all(2)[0].text() == "filename";
    let file = Message(&trace).at(&[1, 11, 4]).into_iter().find(is_file);
    assert!(file.unwrap().all(6)[0].text().ends_with("bin/family"));
}
