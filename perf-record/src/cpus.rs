//! Lists of CPUs, as sysfs and `-C` write them.

use std::collections::BTreeSet;
use std::fs;

use crate::Error;

/// Records have 16 bits for a CPU's number.
const MAX_CPU: u32 = u16::MAX as u32 - 1;
const ONLINE: &str = "/sys/devices/system/cpu/online";

/// The CPUs of a list such as `0,2-5`, in order and without repeats.
pub fn parse(list: &str) -> Result<Vec<u32>, Error> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let (first, last): (u32, u32) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        (first <= last && last <= MAX_CPU).then_some(first..=last)
    };
    let mut cpus = BTreeSet::new();
    for item in list.split(',').filter(|item| !item.trim().is_empty()) {
        cpus.extend(range(item).ok_or_else(|| {
            Error::Invalid(format!(
                "`{item}` is not a CPU or a rising range of CPUs, from 0 to {MAX_CPU}"
            ))
        })?);
    }
    Ok(cpus.into_iter().collect())
}

/// The CPUs that are running.
pub fn online() -> Result<Vec<u32>, Error> {
    parse(&fs::read_to_string(ONLINE).map_err(Error::at(ONLINE))?)
}

/// The CPUs of a list, which must all be running.
pub fn chosen(list: &str) -> Result<Vec<u32>, Error> {
    let (cpus, online) = (parse(list)?, online()?);
    match cpus.iter().find(|cpu| !online.contains(cpu)) {
        Some(cpu) => Err(Error::Invalid(format!("CPU {cpu} is not online"))),
        None if cpus.is_empty() => Err(Error::Invalid("the list of CPUs is empty".into())),
        None => Ok(cpus),
    }
}
