//! Where perf's tables are wrong. The truth is perf's own text, from a command without the fault.

use std::collections::BTreeMap;

use crate::{SYMBOLS, ferf, perf_text, stage};

fn report(name: &str, options: &str) -> String {
    let line = format!("report --stdio -i {name} {SYMBOLS} {options}");
    ferf(&stage(&[name]), &line).text().into()
}

/// The words of each row.
fn rows(text: &str) -> Vec<Vec<&str>> {
    let rows = text
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row.first().is_some_and(|first| first.ends_with('%')))
        .collect()
}

/// perf gives rows of a hierarchy less for their children than for themselves.
#[test]
fn a_hierarchy_has_the_shares_of_the_flat_tables() {
    let hierarchy = report("graph.data", "--hierarchy -g none -s dso,sym");
    let mut hierarchy = rows(&hierarchy);
    let images = perf_text("graph.data/report_--stdio_-g_none_-n_-s_dso@7.3");
    let symbols = perf_text("graph.data/report_--stdio_-g_none@7.3");
    let mut flat: Vec<_> = rows(&images).into_iter().chain(rows(&symbols)).collect();
    // A row that both tables have starts with two shares and ends with a name.
    let essence = |row: &Vec<&str>| [row[0], row[1], row[row.len() - 1]].map(String::from);
    flat.sort_by_key(essence);
    hierarchy.sort_by_key(essence);
    assert!(!flat.is_empty());
    assert_eq!(
        hierarchy.iter().map(essence).collect::<Vec<_>>(),
        flat.iter().map(essence).collect::<Vec<_>>()
    );
}

/// perf compares these keys without an order, so equal rows can stay apart.
#[test]
fn branches_with_the_same_flags_share_a_row() {
    let mut expected = BTreeMap::new();
    for branch in perf_text("branches.data/script_-F_brstack@7.3").split_whitespace() {
        let flags: Vec<&str> = branch.split('/').skip(2).collect();
        let mispredicted = match flags[0] {
            "M" => "Y",
            "P" => "N",
            _ => "N/A",
        };
        let marks = [flags[1].replace('X', "T"), flags[2].into()]
            .join(" ")
            .replace('-', ".");
        *expected
            .entry(format!("{mispredicted} {marks}"))
            .or_insert(0) += 1;
    }
    let text = report("branches.data", "-b -n -s mispredict,in_tx,abort");
    let count = |row: &Vec<&str>| (row[2..].join(" "), row[1].parse::<u32>().unwrap());
    let mut found: Vec<_> = rows(&text).iter().map(count).collect();
    found.sort();
    assert_eq!(found, Vec::from_iter(expected));
}

/// perf takes every branch of a row to be of the first one's type.
#[test]
fn branch_statistics_do_not_depend_on_the_sort_keys() {
    const TITLE: &str = "# Branch Statistics";
    let text = report("branches.data", "-b -s cycles");
    let wrong = perf_text("branches.data/report_--stdio_-b_-s_cycles@7.3");
    let by_default = perf_text("branches.data/report_--stdio@7.3");
    let (table, statistics) = text.split_once(TITLE).unwrap();
    assert_eq!(table, wrong.split_once(TITLE).unwrap().0);
    assert_eq!(statistics, by_default.split_once(TITLE).unwrap().1);
}

/// perf prints the frames as bare addresses.
#[test]
fn a_hierarchy_has_the_call_graphs_of_the_flat_table() {
    fn graph_lines(text: &str) -> Vec<&str> {
        let mut lines: Vec<&str> = text.lines().map(str::trim).collect();
        lines.retain(|line| !line.is_empty() && !line.starts_with('#') && rows(line).is_empty());
        lines.sort_unstable();
        lines
    }
    let hierarchy = report("graph.data", "--hierarchy --no-children -s dso,sym");
    let flat = perf_text("graph.data/report_--stdio_--no-children@7.3");
    assert!(graph_lines(&flat).contains(&"main"));
    assert_eq!(graph_lines(&hierarchy), graph_lines(&flat));
}

/// perf drops the callers instead, when chains begin with them.
#[test]
fn ignoring_callees_leaves_the_callers_their_shares() {
    let main = |text: &str| {
        rows(text)
            .iter()
            .find(|row| row.last() == Some(&"main"))
            .map(|row| row[0].to_owned())
    };
    let text = report("graph.data", "-g none --ignore-callees render");
    assert_eq!(
        main(&text).unwrap(),
        main(&perf_text("graph.data/report_--stdio_-g_none@7.3")).unwrap()
    );
    assert!(!text.contains("Sphere::hit"));
}

/// perf applies it only if `comm` is a key.
#[test]
fn the_symbol_filter_works_with_any_keys() {
    let text = report(
        "graph.data",
        "-g none --no-children -s sym --symbol-filter tracer",
    );
    let rows = rows(&text);
    assert!(
        !rows.is_empty() && rows.iter().all(|row| row[2].starts_with("tracer")),
        "{text}"
    );
}

/// perf adds a caller's run-time address to the offset, which gives twelve digits.
#[test]
fn callers_have_offsets_within_their_functions() {
    let text = report("graph.data", "-g none -s symoff");
    let offset =
        |row: &Vec<&str>| u64::from_str_radix(row.last()?.strip_prefix("main+0x")?, 16).ok();
    let offsets: Vec<u64> = rows(&text).iter().filter_map(offset).collect();
    assert!(
        offsets.len() > 1 && offsets.iter().all(|offset| *offset < 0x1000),
        "{text}"
    );
}
