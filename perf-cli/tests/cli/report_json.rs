//! `report --json`, which must say what perf's text says.

use serde_json::Value;
use testdata::Stage;

use crate::programs::{recording, save};
use crate::{SYMBOLS, ferf, stage};

fn document(stage: &Stage, options: &str) -> Value {
    serde_json::from_str(ferf(stage, &format!("report --json {options}")).text()).unwrap()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Every percentage under a row, in the order of the text.
fn shares(value: &Value, all: &mut Vec<String>) {
    let members = value
        .get("members")
        .map_or(std::slice::from_ref(value), items);
    for key in ["overhead_children", "overhead"] {
        all.extend(
            members
                .iter()
                .filter_map(|it| it[key].as_f64())
                .map(|it| format!("{it:.2}%")),
        );
    }
    for key in ["rows", "call_graph", "call_paths", "children"] {
        items(&value[key])
            .iter()
            .for_each(|below| shares(below, all));
    }
}

#[test]
fn the_percentages_are_those_of_the_text() {
    let stage = stage(&["graph.data", "group.data", "events.data", "branches.data"]);
    let cases = [
        "graph.data -g none",
        "graph.data --no-children -g folded",
        "graph.data --no-children -g flat,1,2",
        "graph.data --no-children -g none -H --percent-limit 3",
        "graph.data -g none -d libchecksum.so --percentage relative",
        "group.data -g none",
        "events.data",
        "branches.data",
    ];
    for case in cases {
        let options = format!("{SYMBOLS} -i {case}");
        let text = ferf(&stage, &format!("report {options}"));
        let lines = text
            .text()
            .lines()
            .take_while(|line| !line.contains("Branch Statistics"));
        let lines = lines.filter(|line| !line.starts_with('#') && !line.contains("no entry"));
        let words = lines.flat_map(str::split_whitespace);
        let (expected, mut found) = (
            Vec::from_iter(words.filter(|word| word.ends_with('%'))),
            Vec::new(),
        );
        for event in items(&document(&stage, &options)["events"]) {
            items(&event["rows"])
                .iter()
                .for_each(|row| shares(row, &mut found));
        }
        assert!(!found.is_empty(), "{case}");
        assert_eq!(found, expected, "{case}");
    }
}

#[test]
fn a_call_graph_adds_up() {
    let stage = stage(&["graph.data"]);
    let document = document(
        &stage,
        &format!("{SYMBOLS} -i graph.data --no-children -g graph,0,callee -s pid,dso,sym"),
    );
    let (event, sum) = (&document["events"][0], |parts: &Value| {
        items(parts)
            .iter()
            .map(|it| it["samples"].as_u64().unwrap())
            .sum::<u64>()
    });
    assert_eq!(
        (&event["name"], &event["samples"]),
        (&"cpu-clock".into(), &sum(&event["rows"]).into())
    );
    for row in items(&event["rows"])
        .iter()
        .filter(|row| row["symbol"].is_string())
    {
        assert_eq!(row["samples"], sum(&row["call_graph"]));
        assert_eq!(row["call_graph"][0]["frames"][0]["symbol"], row["symbol"]);
        assert_eq!(row["kernel"], row["dso"] == "[kernel.kallsyms]");
        assert!(row["pid"].is_i64() && row["pid_comm"] == "demo", "{row}");
    }
}

#[test]
fn names_stay_text_and_no_samples_give_no_events() {
    let stage = stage(&[]);
    save(
        &stage,
        recording().comm(b" <b>\"\\;\x1b\n\xff ").sample(0x1234),
    );
    let row = &document(&stage, "")["events"][0]["rows"][0];
    assert_eq!(row["comm"], r#" <b>"\;\x1b\x0a\xff "#);
    assert_eq!(
        (&row["symbol"], &row["address"], &row["dso"]),
        (&Value::Null, &"0x1234".into(), &Value::Null)
    );

    save(&stage, recording());
    let empty = ferf(&stage, "report --json");
    assert_eq!(empty.stdout, "{\"lost_samples\":0,\"events\":[]}\n");
    assert!(empty.stderr.contains("no samples"));
    assert!(
        ferf(&stage, "report --json --stats")
            .error()
            .contains("cannot be used with")
    );
}
