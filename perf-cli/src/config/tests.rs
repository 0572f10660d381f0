use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn config(text: &str) -> anyhow::Result<Config> {
    let mut config = Config::default();
    config.add(Path::new("rc"), text).map(|()| config)
}

const FILE: &str = "# top\n[Report]\n\tchildren = no ; why\n  sort_order = comm,   \\\ndso\n\n\
    [buildid] dir = \"/a  #b\"\\t\n[report]\npercent-limit=2\npercent-limit = 2.5\ngroup\n\
    [man \"x\"]\ncmd=y";

#[test]
fn values_are_the_same_however_the_file_was_saved() {
    for text in [
        FILE.into(),
        format!("{FILE}\n[repo"),
        format!("{FILE}\n[report]\nchildren = fa"),
        format!("{FILE}\n[report]\npercent-limit = "),
        format!("{FILE}\n[report]\nsort_order = \"sy"),
        format!("\u{feff}{}\r\n", FILE.replace('\n', "\r\n")),
    ] {
        let config = config(&text).unwrap();
        assert_eq!(config.boolean("report.children").unwrap(), Some(false));
        assert_eq!(config.boolean("report.group").unwrap(), Some(true));
        assert_eq!(config.boolean("report.other").unwrap(), None);
        assert_eq!(config.text("report.sort_order"), Some("comm, dso"));
        assert_eq!(config.path("buildid.dir"), Some("/a  #b\t".into()));
        assert_eq!(config.parsed("report.percent-limit").unwrap(), Some(2.5));
        assert_eq!(config.text("man.x.cmd"), Some("y"));
    }
}

#[test]
fn errors_give_the_line() {
    let message = |text| config(text).unwrap_err().to_string();
    assert_eq!(message("[a]\n\nb = \"c\n"), "rc:3: the quote is not closed");
    assert_eq!(message("[a\n"), "rc:1: the `[` has no `]`");
    assert_eq!(message("[a]\nb: c"), "rc:2: expected `=` after the name");
    let error = config("[a]\nb = maybe\n")
        .unwrap()
        .boolean("a.b")
        .unwrap_err();
    assert_eq!(error.to_string(), "rc:2: bad value `maybe` for a.b");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_quoted_value_comes_back(characters in prop::collection::vec(any::<char>(), 0..12)) {
        let value = String::from_iter(characters);
        let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let config = config(&format!("[a]\nb = \"{escaped}\"\n")).unwrap();
        prop_assert_eq!(config.text("a.b"), Some(value.as_str()));
    }
}
