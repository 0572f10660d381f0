//! The modules that the running kernel has loaded.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;

const LIST: &str = "/proc/modules";

/// A line of `/proc/modules`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadedModule {
    /// What the kernel calls it, such as `ext4`.
    pub name: String,
    /// What perf calls it: the path of its installed file, or else its name in brackets.
    pub path: String,
    /// Its address, which is 0 where those are hidden, and its size with its data.
    pub addresses: Range<u64>,
}

/// The modules that are loaded now. A kernel that is built without modules has none.
pub fn loaded_modules() -> Vec<LoadedModule> {
    let Some(list) = (fs::read_to_string(LIST).ok()).filter(|it| !it.is_empty()) else {
        return Vec::new();
    };
    let system = rustix::system::uname();
    let directory = format!("/lib/modules/{}", system.release().to_string_lossy());
    let index = fs::read_to_string(format!("{directory}/modules.dep")).unwrap_or_default();
    parse(&list, &directory, &index)
}

/// Where the module that perf calls `[name]` is loaded now.
pub fn module_address(short_name: &[u8]) -> Option<u64> {
    // Without an index of files, each goes by that name.
    let mut modules = parse(&fs::read_to_string(LIST).ok()?, "", "").into_iter();
    let own = modules.find(|module| module.path.as_bytes() == short_name)?;
    Some(own.addresses.start)
}

fn parse<'a>(list: &str, directory: &str, index: &'a str) -> Vec<LoadedModule> {
    let installed = |line: &'a str| {
        let (path, _dependencies) = line.split_once(':')?;
        let (name, _compression) = path.rsplit('/').next()?.split_once(".ko")?;
        Some((name.replace('-', "_"), path))
    };
    let paths: HashMap<_, _> = index.lines().filter_map(installed).collect();
    let loaded = |line: &str| {
        let [name, size, _users, _dependents, _state, start, ..] = *Vec::from_iter(line.split(' '))
        else {
            return None;
        };
        let start = u64::from_str_radix(start.strip_prefix("0x")?, 16).ok()?;
        Some(LoadedModule {
            name: name.into(),
            path: (paths.get(name)).map_or(format!("[{name}]"), |it| format!("{directory}/{it}")),
            addresses: start..start.saturating_add(size.parse().ok()?),
        })
    };
    list.lines().filter_map(loaded).collect()
}

#[test]
fn a_module_goes_by_its_file_if_it_has_one() {
    let list = "one 4096 0 - Live 0xffffffffc0001000 (O)\ntwo_a 16 1 one, Live 0x10\n";
    let found = parse(list, "/m", "kernel/two-a.ko.xz: kernel/b.ko\n");
    let found = Vec::from_iter(found.iter().map(|it| (&*it.path, it.addresses.end)));
    let expected = [
        ("[one]", 0xffff_ffff_c000_2000),
        ("/m/kernel/two-a.ko.xz", 0x20),
    ];
    assert_eq!(found, expected);
}
