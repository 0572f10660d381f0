use perf_tracepoint::{Compat, Error, Printer};

use crate::{Event, LITTLE, sample};

/// Fails unless `compile` succeeds from `release` on, and is refused for its level before.
#[track_caller]
fn arrives_in(release: &str, compile: impl Fn(Compat) -> Result<(), Error>) {
    for level in Compat::ALL {
        match compile(*level) {
            Ok(()) => assert!(
                *level.version().to_string() >= *release,
                "{level:?} has {release}'s"
            ),
            Err(Error::Unsupported { needs, .. }) => {
                assert_eq!(needs.to_string(), release);
                assert!(level.version() < needs);
            }
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn each_construct_arrives_with_its_release() {
    for (release, print_fmt) in [
        (
            "1.1.0",
            r#""%s %s", __get_str(path), __print_flags(REC->flags, "|", { 1, "A" })"#,
        ),
        ("1.5.0", r#""%d", (REC)->ret"#),
        ("1.6.0", "\"%d\n\", REC->ret"),
        ("1.6.2", r#""%pISpc", __get_sockaddr(buf)"#),
        ("1.7.0", r#""%d", sizeof(int)"#),
        ("1.7.3", r#""%c", REC->kind"#),
        ("1.8.3", r#""%d", 'a'"#),
        ("1.8.4", r#""%d", sizeof(u8)"#),
        ("1.8.4", r#""%s", __print_dynamic_array(buf, 1)"#),
    ] {
        arrives_in(release, |level| {
            let printer = Printer::new(&sample(LITTLE).format_at(level, print_fmt)?);
            printer.error().cloned().map_or(Ok(()), Err)
        });
    }
    for (release, field) in [
        ("1.5.0", "__rel_loc char[] name"),
        ("1.7.0", "__data_loc cpumask_t cpus"),
    ] {
        arrives_in(release, |level| {
            Event::new(LITTLE)
                .dynamic(field, &[0; 8])
                .format_at(level, "")
                .map(drop)
        });
    }
}

#[test]
fn the_features_choose_the_latest_level() {
    let built = [
        (cfg!(feature = "v1_8_4"), 67_069),
        (cfg!(feature = "v1_8_3"), 67_068),
        (cfg!(feature = "v1_7_3"), 66_813),
        (cfg!(feature = "v1_7"), 66_810),
        (cfg!(feature = "v1_6_2"), 66_557),
        (cfg!(feature = "v1_6"), 66_555),
        (cfg!(feature = "v1_5"), 66_300),
        (true, 65_280),
    ];
    let codes = built
        .iter()
        .filter(|(is_built, _)| *is_built)
        .map(|(_, code)| *code);
    assert!(
        Compat::ALL
            .iter()
            .rev()
            .map(|level| level.version().code())
            .eq(codes)
    );
    assert_eq!(Compat::at_most("1.4"), Some(Compat::V1_1));
    assert_eq!(Compat::at_most("2.0.1"), Some(Compat::LATEST));
    assert_eq!([Compat::at_most("1.0"), Compat::at_most("x")], [None; 2]);
}
