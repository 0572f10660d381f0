//! Making groups that the kernel can open out of those that were written.

use super::Selector;

/// Splits a group so that no part has events of two PMUs that are on different hardware.
///
/// Events that fit anywhere, such as software events, stay in the first part that is not uncore.
pub(super) fn split(events: Vec<Selector>, name: Option<&str>) -> Vec<Selector> {
    let hardware = |event: &Selector| event.cpus.as_ref().and(event.pmu.clone());
    let first_core = events
        .iter()
        .filter(|it| !it.machine_wide)
        .find_map(hardware);
    let mut parts: Vec<(Option<String>, Vec<Selector>)> = Vec::new();
    for mut event in events {
        let key = hardware(&event).or_else(|| first_core.clone());
        match parts.iter_mut().find(|part| part.0 == key) {
            Some((_, part)) => {
                event.follows = true;
                part.push(event);
            }
            None => {
                event.group_name = name.map(String::from);
                parts.push((key, vec![event]));
            }
        }
    }
    for (_, part) in &mut parts {
        let cpus = part.iter().find_map(|event| event.cpus.clone());
        part.iter_mut()
            .for_each(|event| event.cpus.clone_from(&cpus));
    }
    parts.into_iter().flat_map(|part| part.1).collect()
}
