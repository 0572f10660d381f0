use perf_tracepoint::Filter;

use crate::{BIG_32, LITTLE, sample};

#[test]
fn filters_test_fields_as_the_kernel_does() {
    let passing = r#"ret < 0; ret == -22; delta >= -3; flags & 0x8000; kind<=2; site == 0x1010; common_pid != 1
        comm == "bash"; comm != 'sh'; path ~ "/bin/*"; path ~ "*b?n*h"; path ~ "!*.so"; comm ~ "[a-c]a[!x]h"
        kind == 1 && ret == 0 || kind == 2; !(kind == 1) && (ret > 0 || flags > 0); kind & CPUS{0-1,2}; kind == CPUS{2}"#;
    let failing = r#"ret > 0; flags < 5; flags & 2; comm == "bas"; path ~ "bin*"; path ~ "*s"; comm ~ "[!b]*"
        kind == 1 && (ret == 0 || kind == 2); !kind == 2; kind == CPUS{1-2}; kind & CPUS{3}"#;
    for abi in [LITTLE, BIG_32] {
        let (format, record) = (sample(abi).format(""), sample(abi).record());
        for (list, expected) in [(passing, true), (failing, false)] {
            for text in list.split([';', '\n']) {
                let filter =
                    Filter::new(&format, text).unwrap_or_else(|error| panic!("{text}: {error}"));
                assert_eq!(filter.matches(&record), Ok(expected), "{text}");
            }
        }
        assert!(
            Filter::new(&format, "ret == 0")
                .unwrap()
                .matches(&[])
                .is_err()
        );
    }
}

#[cfg(feature = "v1_7")]
#[test]
fn a_cpumask_is_compared_with_a_list() {
    let event =
        crate::Event::new(LITTLE).dynamic("__data_loc cpumask_t cpus", &0b1011_u64.to_le_bytes());
    let passes = |text| {
        Filter::new(&event.format(""), text)
            .unwrap()
            .matches(&event.record())
            .unwrap()
    };
    assert!(passes("cpus == CPUS{3,0-1,1}") && passes("cpus & CPUS{3-4000000000}"));
    assert!(!passes("cpus == CPUS{0-3}") && !passes("cpus & CPUS{2}"));
}

#[test]
fn faults_say_where_and_why() {
    for (text, expected) in [
        ("pid == 1", "column 1: there is no field `pid`"),
        ("ret = 1", "column 5: expected a comparison"),
        ("comm < 1", "column 6: `comm` cannot be compared like this"),
        ("ret == x", "column 8: expected a number"),
        ("(ret == 1", "column 10: expected `)`"),
        ("ret == 1 ret", "column 10: expected `&&` or `||`"),
        (&"(".repeat(1000), "more than 96 levels of nesting"),
    ] {
        assert_eq!(
            Filter::new(&sample(LITTLE).format(""), text)
                .unwrap_err()
                .to_string(),
            expected
        );
    }
}
