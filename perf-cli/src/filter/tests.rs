use super::*;

const SECOND: u64 = 1_000_000_000;
const SPAN: Option<(u64, u64)> = Some((100 * SECOND, 110 * SECOND));

fn filters(change: impl FnOnce(&mut FilterArgs)) -> anyhow::Result<Filters> {
    let mut args = FilterArgs::default();
    change(&mut args);
    Filters::for_span(&args, SPAN)
}

fn times(text: &str) -> Ranges<u64> {
    time::parse(text, SPAN, false).unwrap()
}

#[test]
fn no_filter_keeps_everything() {
    let all = Filters::default();
    assert!(all.keeps_time(5) && all.keeps_cpu(None) && all.keeps_thread(b"a", 1, 1));
    assert!(all.keeps_dso(None) && all.keeps_symbol(None, None) && !all.needs_location());
}

#[test]
fn absolute_times_include_both_ends() {
    let range = |start, stop| Ranges::new(vec![(start, stop)]);
    assert_eq!(
        times("1.5,2.000000001"),
        range(3 * SECOND / 2, 2 * SECOND + 1)
    );
    assert_eq!(times("1, 2"), range(SECOND, 2 * SECOND));
    assert_eq!(times(",2"), range(0, 2 * SECOND));
    assert_eq!(times("2,"), range(2 * SECOND, u64::MAX));
    let two = times("1,2 4,5");
    assert!(two.contains(2 * SECOND) && !two.contains(3 * SECOND) && two.contains(4 * SECOND));
    for bad in [
        "",
        "1",
        "2,1",
        "1.0000000001,",
        "a,b",
        "1,2,3",
        "99999999999999,",
    ] {
        assert!(time::parse(bad, SPAN, false).is_err(), "{bad}");
    }
}

#[test]
fn slices_do_not_share_an_instant() {
    let second_tenth = Ranges::new(vec![(101 * SECOND, 102 * SECOND - 1)]);
    assert_eq!(times("10%/2"), second_tenth);
    assert_eq!(times("10%-20%"), second_tenth);
    assert_eq!(times("10%"), times("10%/1"));
    assert!(times("10%/1,50%/2").contains(110 * SECOND));
    for bad in ["10%/11", "10%/0", "0%", "20%-10%", "x%"] {
        assert!(time::parse(bad, SPAN, false).is_err(), "{bad}");
    }
    assert!(time::parse("10%", None, false).is_err());
}

#[test]
fn a_relative_range_may_be_open() {
    let from_one = Ranges::new(vec![(101 * SECOND, u64::MAX)]);
    assert_eq!(time::parse("1,", SPAN, true).unwrap(), from_one);
}

#[test]
fn cpus_and_ids() {
    let chosen = filters(|args| (args.cpu, args.tid) = (Some("0,2-3".into()), Some("7,-1".into())));
    let chosen = chosen.unwrap();
    let cpus: Vec<u32> = (0..5).filter(|cpu| chosen.keeps_cpu(Some(*cpu))).collect();
    assert_eq!(cpus, [0, 2, 3]);
    assert!(chosen.keeps_thread(b"a", 1, -1) && !chosen.keeps_thread(b"a", 7, 8));
    let error = filters(|args| args.pid = Some("1,x".into())).unwrap_err();
    assert_eq!(format!("{error:#}"), "--pid: `x` is not a number");
}

#[test]
fn a_list_file_may_come_from_windows() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}one\r\n\r\ntwo words").unwrap();
    let list = format!("three,file://{}", file.path().display());
    let chosen = filters(|args| args.comms = Some(list.into())).unwrap();
    for comm in ["one", "two words", "three"] {
        assert!(chosen.keeps_thread(comm.as_bytes(), 1, 1), "{comm}");
    }
    assert!(!chosen.keeps_thread(b"", 1, 1));
}

#[test]
fn symbols_are_names_or_addresses() {
    let list = Some("add,0x1000,ffffffff81000000".into());
    let chosen = filters(|args| (args.symbols, args.addr_range) = (list, Some(16))).unwrap();
    assert_eq!(chosen.symbols.as_ref().unwrap().only(), Some(&b"add"[..]));
    assert!(chosen.keeps_symbol(Some(b"add"), Some(1)));
    assert!(chosen.keeps_symbol(None, Some(0x100f)) && !chosen.keeps_symbol(None, Some(0x1010)));
    assert!(chosen.keeps_symbol(None, Some(0xffff_ffff_8100_0000)));
}
