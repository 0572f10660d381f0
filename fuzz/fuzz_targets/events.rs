//! What `-e` takes, on a machine with one PMU of its own.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use perf_record::event::Catalog;

const PMU: [(&str, &str); 6] = [
    ("type", "4"),
    ("format/event", "config:0-7,32-35"),
    ("format/umask", "config:8-15"),
    ("format/ldlat", "config1:0-15"),
    ("events/loads", "event=0xcd,umask=0x1,ldlat=?"),
    ("events/slots", "event=0x00,umask=0x4"),
];

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let sysfs = std::env::current_exe()
        .unwrap()
        .with_file_name("events-sysfs");
    for (name, text) in PMU {
        let path = sysfs.join("bus/event_source/devices/cpu").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let catalog = Catalog::at(&sysfs, sysfs.join("kernel/tracing"));
    catalog.parse("cpu/slots/").unwrap();
    catalog
});

libfuzzer_sys::fuzz_target!(|list: &str| {
    drop(CATALOG.parse(list));
});
