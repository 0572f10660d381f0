//! Rows and call trees of small recordings, whose sums can be done by hand.

use std::io::Cursor;
use std::sync::Arc;

use perf_analysis::{
    Aspect, CallTree, Chains, Criterion, Direction, Field, Grouping, Histogram, Key, Measure, Plan,
    Profile, Role, Row, Source, Threshold, Unit,
};
use perf_format::sample::{Branch, BranchFlags, context};
use perf_format::write::Recording;
use perf_format::{Attr, CpuMode, Endian, Feature, Reader, SampleType};
use perf_session::{Session, Settings};

const BY_PERIOD: &[Criterion] = &[
    Criterion::Measure(0, Measure::Period),
    Criterion::Key(Key::SYMBOL),
];
const BY_CHILDREN: &[Criterion] = &[
    Criterion::Measure(0, Measure::CumulativePeriod),
    Criterion::Callers,
];

/// The functions are the letters. Any other character has no symbol.
fn address(function: char) -> u64 {
    function as u64 * 0x100 + 8
}

fn recording(fields: SampleType) -> Recording {
    let attr = Attr::cpu_clock(fields | SampleType::PERIOD);
    let built = Recording::new(Endian::Little)
        .event("first", attr.clone())
        .event("second", attr);
    built
        .of_event(0)
        .exec("app")
        .mmap(0x1000..0x10000, 0x1000, "/none/app")
}

/// Adds samples with these periods and stacks, outermost first.
fn sampled(built: Recording, samples: &[(u64, &str)]) -> Recording {
    samples.iter().fold(built, |built, (period, stack)| {
        built.sample_with(|sample| {
            sample.callchain = [context::USER]
                .into_iter()
                .chain(stack.chars().rev().map(address))
                .collect();
            (sample.ip, sample.period) = (sample.callchain[1], *period);
        })
    })
}

fn stacks(samples: &[(u64, &str)]) -> Recording {
    sampled(recording(SampleType::CALLCHAIN), samples)
}

/// The symbols of `/none/app`, as simpleperf puts them in a recording.
fn symbols() -> Vec<u8> {
    const ELF_FILE: u32 = 2;
    let mut entry = [
        &b"/none/app\0"[..],
        &ELF_FILE.to_le_bytes(),
        &[0; 8],
        &26_u32.to_le_bytes(),
    ]
    .concat();
    for name in b'a'..=b'z' {
        entry.extend((u64::from(name) * 0x100).to_le_bytes());
        entry.extend(0x100_u32.to_le_bytes());
        entry.extend([name, 0]);
    }
    entry.extend([0; 8]);
    [&(entry.len() as u32).to_le_bytes()[..], &entry].concat()
}

fn session(built: Recording) -> Session {
    let built = built.features(|features| {
        features.insert(Feature::SIMPLEPERF_FILE, &symbols());
        Ok(())
    });
    let reader = Reader::from_stream(Cursor::new(built.into_file().unwrap())).unwrap();
    Session::new(reader, Settings::default())
}

fn profile(built: Recording, plan: &Plan) -> Profile {
    let session = session(built);
    Profile::collect(session, plan).0
}

fn with_chains(adjust: impl FnOnce(&mut Chains)) -> Plan {
    let mut plan = Plan::new([Key::SYMBOL]);
    adjust(plan.chains.insert(Chains::default()));
    plan
}

fn cumulative(profile: &Profile) -> Histogram<'_> {
    let mut grouping = Grouping::new(0, [Key::SYMBOL]);
    (grouping.children, grouping.trees) = (true, true);
    Histogram::new(profile, grouping, BY_CHILDREN)
}

fn name(row: &Row<'_>) -> String {
    format!("{:?}", row.place(Role::Code))
}

fn figures(histogram: &Histogram<'_>, member: usize, measure: Measure) -> String {
    let rows = histogram
        .rows()
        .map(|row| format!("{}{}", name(&row), row.measure(member, measure)));
    rows.collect::<Vec<_>>().join(" ")
}

fn drawn(tree: &CallTree<'_>) -> String {
    let frames: String = tree
        .frames
        .iter()
        .map(|frame| format!("{:?}", frame.place))
        .collect();
    let children: String = tree
        .children
        .iter()
        .map(|child| format!("({})", drawn(child)))
        .collect();
    format!("{frames}{}{children}", tree.total.period)
}

fn tree_of(histogram: &Histogram<'_>, function: &str, threshold: Threshold) -> String {
    drawn(
        &histogram
            .rows()
            .find(|row| name(row) == function)
            .unwrap()
            .call_tree(threshold),
    )
}

#[test]
fn a_recursive_caller_counts_once_and_goes_above_its_equal_callee() {
    let profile = profile(
        stacks(&[(5, "mrrrx"), (2, "mr"), (1, "my")]),
        &with_chains(|_| {}),
    );
    let histogram = cumulative(&profile);
    assert_eq!(
        figures(&histogram, 0, Measure::CumulativePeriod),
        "m8 r7 x5 y1"
    );
    assert_eq!(figures(&histogram, 0, Measure::Period), "m0 r2 x5 y1");

    let profile = self::profile(stacks(&[(5, "zbax")]), &with_chains(|_| {}));
    assert_eq!(
        figures(&cumulative(&profile), 0, Measure::Period),
        "x5 z0 b0 a0"
    );
}

#[test]
fn a_tree_has_whole_chains_of_own_samples_and_the_rest_of_others() {
    let profile = profile(
        stacks(&[(5, "mabx"), (3, "maby"), (2, "ma"), (1, "mac")]),
        &with_chains(|_| {}),
    );
    let histogram = cumulative(&profile);
    assert_eq!(
        tree_of(&histogram, "a", Threshold::Period(0)),
        "11(a9(b8(x5)(y3))(c1))(ma2)"
    );
    assert_eq!(
        tree_of(&histogram, "m", Threshold::Period(4)),
        "11(ma11(b8(x5)))"
    );
    assert_eq!(
        tree_of(&histogram, "m", Threshold::Fraction(0.3)),
        "11(ma11(b8(x5)(y3)))"
    );

    let paths = histogram.rows().next().unwrap().call_paths(2);
    let paths: Vec<_> = paths
        .iter()
        .map(|path| (path.places.len(), path.own.period, path.total.period))
        .collect();
    assert_eq!(paths, [(4, 5, 5), (4, 3, 3), (2, 2, 11)]);
}

#[test]
fn chains_are_cut_at_the_far_end_or_below_a_chosen_function() {
    for (direction, short, cut) in [
        (Direction::CallerFirst, "1(ma1)", "1(ma1)"),
        (Direction::CalleeFirst, "1(xa1)", "1(am1)"),
    ] {
        let plan = with_chains(|chains| (chains.direction, chains.depth) = (direction, 2));
        assert_eq!(
            tree_of(
                &cumulative(&profile(stacks(&[(1, "mabax")]), &plan)),
                "x",
                Threshold::Period(0)
            ),
            short
        );

        let plan = with_chains(|chains| {
            chains.direction = direction;
            chains.cut_below = Some(Arc::new(|name| name == b"a"));
        });
        let profile = profile(stacks(&[(1, "mabax")]), &plan);
        assert_eq!(
            tree_of(&cumulative(&profile), "a", Threshold::Period(0)),
            cut
        );
        assert_eq!(cumulative(&profile).rows().len(), 2);
    }
}

#[test]
fn members_share_rows_and_keep_their_own_figures() {
    let built = sampled(
        stacks(&[(4, "a"), (1, "b")]).of_event(1),
        &[(7, "b"), (9, "c")],
    );
    let profile = profile(built, &Plan::new([Key::SYMBOL]));
    let mut grouping = Grouping::new(0, [Key::SYMBOL]);
    grouping.events = 0..2;
    let mut histogram = Histogram::new(&profile, grouping, BY_PERIOD);
    assert_eq!(figures(&histogram, 0, Measure::Period), "a4 b1 c0");
    histogram.sort(&[Criterion::Measure(1, Measure::Period)]);
    assert_eq!(figures(&histogram, 1, Measure::Period), "c9 b7 a0");
}

#[test]
fn a_frame_is_a_caller_only_once_under_any_key() {
    let keys = [Key::Field(Field::Time), Key::IMAGE];
    let mut plan = with_chains(|_| {});
    (plan.keys, plan.time_quantum) = (keys.into(), 1000);
    let profile = profile(
        sampled(recording(SampleType::CALLCHAIN).at(5000), &[(3, "mab")]),
        &plan,
    );
    let mut grouping = Grouping::new(0, keys);
    grouping.children = true;
    let histogram = Histogram::new(&profile, grouping, &[]);
    let rows: Vec<_> = histogram
        .rows()
        .map(|row| {
            (
                row.field(Field::Time),
                row.measure(0, Measure::CumulativePeriod),
            )
        })
        .collect();
    assert_eq!(rows, [(5000, 3)]);
}

#[test]
fn hidden_samples_count_only_towards_the_total() {
    let mut plan = with_chains(|_| {});
    plan.keys.push(Key::Place(Role::Parent, Aspect::SymbolName));
    plan.parent = Some(Arc::new(|name| name == b"p"));
    (plan.parent_required, plan.named_only) = (true, true);
    let profile = profile(stacks(&[(1, "mp@x"), (2, "my"), (4, "mp@")]), &plan);
    assert_eq!(
        (profile.event(0).all.period, profile.event(0).shown.period),
        (3, 1)
    );
    assert_eq!(
        tree_of(&cumulative(&profile), "x", Threshold::Period(0)),
        "1(mpx1)"
    );
}

#[test]
fn branches_count_once_each() {
    let keys = [Key::Place(Role::From, Aspect::Symbol), Key::SYMBOL];
    let mut plan = Plan::new(keys);
    plan.unit = Unit::Branch;
    let branch = |(from, to)| Branch::new(address(from), address(to), BranchFlags(1 << 20));
    let built = recording(SampleType::BRANCH_STACK).sample(address('a'));
    let built = built.sample_with(|sample| {
        sample.branches = [('a', 'b'), ('b', 'a'), ('a', 'b')].map(branch).into()
    });
    let profile = profile(built, &plan);
    assert_eq!(
        figures(
            &Histogram::new(&profile, Grouping::new(0, keys), BY_PERIOD),
            0,
            Measure::Count
        ),
        "b2 a1"
    );
    assert_eq!(
        (
            profile.event(0).samples,
            profile.branches().forward,
            profile.branches().backward
        ),
        (1, 2, 1)
    );
}

#[test]
fn sums_stop_at_the_largest_number() {
    let profile = profile(
        stacks(&[(u64::MAX, "ma"), (u64::MAX, "ma"), (9, "mb")]),
        &with_chains(|_| {}),
    );
    let histogram = cumulative(&profile);
    let top = histogram.rows().find(|row| name(row) == "m").unwrap();
    assert_eq!(top.measure(0, Measure::CumulativePeriod), u64::MAX);
    assert_eq!(top.call_tree(Threshold::Fraction(0.5)).total.count, 3);
    assert_eq!(top.mode(), CpuMode::User);
}

#[test]
fn it_does_not_matter_which_collector_saw_which_sample() {
    let plan = with_chains(|_| {});
    let split = |count: u64| {
        let mut state = 7_u32;
        let mut random = |below: u32| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) % below
        };
        let built = (0..300).fold(recording(SampleType::CALLCHAIN).fork(1, 2), |built, _| {
            let stack: String = (0..=random(5))
                .filter_map(|_| char::from_u32('^' as u32 + random(9)))
                .collect();
            sampled(built.thread(1, 1 + random(2) as i32), &[(1, &stack)])
        });
        let session = session(built);
        let source = Source::new(&session);
        let mut collectors: Vec<_> = (0..count).map(|_| source.collector(&plan)).collect();
        let add = |item: &perf_session::Item<'_>| {
            collectors[(!item.serial() % count) as usize].add(item);
            Ok::<(), ()>(())
        };
        let outcome = session.for_each(add).unwrap();
        let profile = Profile::merge(&plan, collectors, &outcome);
        let describe = |row: Row<'_>| {
            (
                name(&row),
                row.task(),
                drawn(&row.call_tree(Threshold::Period(0))),
            )
        };
        cumulative(&profile)
            .rows()
            .map(describe)
            .collect::<Vec<_>>()
    };
    let alone = split(1);
    assert_eq!(alone.iter().filter(|row| row.0.len() == 1).count(), 6);
    assert_eq!(split(2), alone);
    assert_eq!(split(7), alone);
}
