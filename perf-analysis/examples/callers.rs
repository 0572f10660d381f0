//! Prints the five busiest functions of a recording, each with the call chains that reach it.
//!
//! Usage: `callers FILE [SYMFS]`

use std::env;
use std::error::Error;

use perf_analysis::{
    CallTree, Chains, Criterion, Direction, Grouping, Histogram, Key, Measure, Plan, Profile, Role,
    Threshold,
};
use perf_format::Reader;
use perf_session::{Session, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = env::args_os().skip(1);
    let reader = Reader::open(args.next().ok_or("usage: callers FILE [SYMFS]")?)?;
    let mut settings = Settings::default();
    settings.symbols.symfs = args.next().map(Into::into);

    let mut plan = Plan::new([Key::SYMBOL]);
    plan.chains.insert(Chains::default()).direction = Direction::CalleeFirst;
    let (profile, outcome) = Profile::collect(Session::new(reader, settings), &plan);

    let mut grouping = Grouping::new(0, [Key::SYMBOL]);
    grouping.trees = true;
    let histogram = Histogram::new(
        &profile,
        grouping,
        &[Criterion::Measure(0, Measure::Period)],
    );
    for row in histogram.rows().take(5) {
        println!("{:?}: {} samples", row.place(Role::Code), row.own(0).count);
        print_branches(&row.call_tree(Threshold::Fraction(0.1)), 2);
    }
    outcome.damage.map_or(Ok(()), |damage| Err(damage.into()))
}

fn print_branches(tree: &CallTree<'_>, indent: usize) {
    for child in &tree.children {
        let names: Vec<String> = child
            .frames
            .iter()
            .map(|frame| format!("{:?}", frame.place))
            .collect();
        println!("{:indent$}{} {}", "", child.total.count, names.join(" < "));
        print_branches(child, indent + 2);
    }
}
