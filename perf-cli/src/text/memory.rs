//! Where a sampled access found its data, and sizes of memory.

use crate::compat::Release;

const NOT_AVAILABLE: &str = "N/A";

const OPERATIONS: [&str; 5] = [NOT_AVAILABLE, "LOAD", "STORE", "PFETCH", "EXEC"];
const SNOOPS: [&str; 7] = [NOT_AVAILABLE, "None", "Hit", "Miss", "HitM", "Fwd", "Peer"];

/// The level and TLB masks start with these bits, and go on with places.
const ABSENT: u64 = 1;
const HIT: u64 = 2;
const MISS: u64 = 4;
const TLB_PLACES: [&str; 7] = [NOT_AVAILABLE, "", "", "L1", "L2", "Walker", "Fault"];
const LEVEL_PLACES: [&str; 14] = [
    NOT_AVAILABLE,
    "",
    "",
    "L1",
    "LFB/MAB",
    "L2",
    "L3",
    "Local RAM",
    "Remote RAM (1 hop)",
    "Remote RAM (2 hops)",
    "Remote Cache (1 hop)",
    "Remote Cache (2 hops)",
    "I/O",
    "Uncached",
];

/// The newer way to give a level: a number, and a distance.
const LEVELS: [&str; 16] = [
    "",
    "L1",
    "L2",
    "L3",
    "L4",
    "L2 MHB",
    "Memory-side Cache",
    "",
    "Uncached",
    "CXL",
    "I/O",
    "Any cache",
    "LFB/MAB",
    "RAM",
    "PMEM",
    NOT_AVAILABLE,
];
const FIRST_LEVEL_NAMED_BY_6_1: usize = 9;
const HOPS: [&str; 5] = [
    "",
    "core, same node ",
    "node, same socket ",
    "socket, same board ",
    "board ",
];

/// A sample's `union perf_mem_data_src`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataSource(pub u64);

impl DataSource {
    fn bits(self, first: u32, count: u32) -> u64 {
        self.0 >> first & ((1 << count) - 1)
    }

    /// Every part, as `script -F data_src` prints them after the number.
    pub fn summary(self, release: Release) -> String {
        let (operation, level, snoop) = (self.operation(), self.level(release), self.snoop());
        let (tlb, locked, blocked) = (self.tlb(), self.locked(), self.blocked());
        format!("|OP {operation}|LVL {level}|SNP {snoop}|TLB {tlb}|LCK {locked}|BLK {blocked}")
    }

    pub fn operation(self) -> &'static str {
        let first = self.bits(0, 5).trailing_zeros() as usize;
        OPERATIONS.get(first).unwrap_or(&"No")
    }

    /// The `mem` key of `report`.
    pub fn level(self, release: Release) -> String {
        let (mask, number) = (self.bits(5, 14), self.bits(33, 4) as usize);
        if release == Release::V6_1 {
            return self.level_in_both_ways(mask, number);
        }
        let places = alternatives(&LEVEL_PLACES, mask & !ABSENT);
        let place = match LEVELS[number] {
            "" if number != 0 => format!("{}Unknown level {number}", self.distance()),
            "" | NOT_AVAILABLE if places.is_empty() => return NOT_AVAILABLE.into(),
            "" | NOT_AVAILABLE => places.join(" or "),
            name => self.distance() + name,
        };
        let result = [(HIT, "hit"), (MISS, "miss")]
            .into_iter()
            .find(|(bit, _)| mask & bit != 0);
        format!("{place} {}", result.map_or("", |(_, word)| word))
    }

    /// perf 6.1 lists the mask's places and the numbered level side by side.
    fn level_in_both_ways(self, mask: u64, number: usize) -> String {
        let numbered = match number {
            ..FIRST_LEVEL_NAMED_BY_6_1 => format!("L{number}"),
            _ => LEVELS[number].into(),
        };
        let mut places = alternatives(&LEVEL_PLACES, if self.hops() == 0 { mask } else { 0 });
        places.extend((number != 0).then_some(numbered.as_str()));
        or_not_available(self.distance() + &places.join(" or ")) + results(mask)
    }

    fn hops(self) -> usize {
        self.bits(43, 3) as usize
    }

    fn distance(self) -> String {
        let remote = if self.bits(37, 1) == 0 { "" } else { "Remote " };
        [remote, HOPS.get(self.hops()).unwrap_or(&"")].concat()
    }

    pub fn snoop(self) -> String {
        let mask = self.bits(19, 5) | self.bits(38, 2) << 5;
        or_not_available(alternatives(&SNOOPS, mask).join(" or "))
    }

    pub fn tlb(self) -> String {
        let mask = self.bits(26, 7);
        or_not_available(alternatives(&TLB_PLACES, mask).join(" or ")) + results(mask)
    }

    pub fn locked(self) -> &'static str {
        ["No", NOT_AVAILABLE, "Yes", NOT_AVAILABLE][self.bits(24, 2) as usize]
    }

    /// What held the load up. As in perf, each word has a space before it.
    pub fn blocked(self) -> &'static str {
        match self.bits(40, 3) {
            0b010 => " Data",
            0b100 => " Addr",
            0b110 => " Data Addr",
            _ => " N/A",
        }
    }
}

/// The names of the bits that are set.
fn alternatives<'a>(names: &[&'a str], mask: u64) -> Vec<&'a str> {
    let set = (0..)
        .zip(names)
        .filter(|(bit, name)| mask >> bit & 1 != 0 && !name.is_empty());
    set.map(|(_, name)| *name).collect()
}

fn or_not_available(text: String) -> String {
    if text.is_empty() {
        NOT_AVAILABLE.into()
    } else {
        text
    }
}

fn results(mask: u64) -> &'static str {
    ["", " hit", " miss", " hit miss"][(mask & (HIT | MISS)) as usize >> 1]
}

/// A page size, where 0 means that the kernel did not know it.
pub fn page_size(bytes: u64) -> String {
    if bytes == 0 {
        NOT_AVAILABLE.into()
    } else {
        size(bytes)
    }
}

/// A size in the largest unit of which it has at least two: `4K`, `1024M`.
pub fn size(bytes: u64) -> String {
    let mut units = [(30, 'G'), (20, 'M'), (10, 'K')].into_iter();
    let (shift, unit) = units
        .find(|(shift, _)| bytes >> shift > 1)
        .unwrap_or((0, 'B'));
    format!("{}{unit}", bytes >> shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_that_hit_the_first_cache() {
        let source = DataSource(0x102_6810_0142);
        let text = "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A";
        assert_eq!(source.summary(Release::V7_3), text);
        assert_eq!(source.level(Release::V6_1), "L1 or L1 hit");
    }

    #[test]
    fn a_software_event_knows_nothing() {
        let source = DataSource(0x1e_0508_0021);
        let text = "|OP N/A|LVL N/A|SNP N/A|TLB N/A|LCK N/A|BLK  N/A";
        assert_eq!(source.summary(Release::V6_12), text);
        assert_eq!(source.level(Release::V6_1), "N/A or N/A");
    }

    #[test]
    fn sizes_have_at_least_two_units() {
        assert_eq!(
            [0, 4096, 2 << 20, 1 << 30].map(page_size),
            ["N/A", "4K", "2M", "1024M"]
        );
    }
}
