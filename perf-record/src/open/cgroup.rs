//! Finding the directory of a cgroup.

use std::fs::{self, File};
use std::path::PathBuf;

use crate::Error;

const MOUNTS: &str = "/proc/self/mounts";

/// The root of the hierarchy that has the `perf_event` controller.
pub(crate) fn root() -> Result<PathBuf, Error> {
    let mounts = fs::read(MOUNTS).map_err(Error::at(MOUNTS))?;
    let mounts = String::from_utf8_lossy(&mounts);
    let mounted = |wanted: fn(&str, &str) -> bool| {
        mounts.lines().find_map(|line| {
            let [_, path, kind, options, ..] = *line.split(' ').collect::<Vec<_>>() else {
                return None;
            };
            wanted(kind, options).then(|| PathBuf::from(path))
        })
    };
    // The controller is in the second version's hierarchy only if the first does not have it.
    mounted(|kind, options| kind == "cgroup" && options.split(',').any(|it| it == "perf_event"))
        .or_else(|| mounted(|kind, _| kind == "cgroup2"))
        .ok_or_else(|| Error::Invalid("no cgroup file system is mounted".into()))
}

pub(super) fn open(name: &str) -> Result<File, Error> {
    let path = root()?.join(name.trim_start_matches('/'));
    File::open(&path).map_err(Error::at(format!("cgroup {}", path.display())))
}
