//! The fields that `script` can print, and what `-F` makes of the defaults.

use anyhow::{Context, bail, ensure};

macro_rules! fields {
    ($($field:ident $name:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "only numbers the bits")]
        enum Bit { $($field),* }

        bitflags::bitflags! {
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Fields: u64 { $(const $field = 1 << Bit::$field as u32;)* }
        }

        const NAMES: &[(&str, Fields)] = &[$(($name, Fields::$field)),*];
    };
}

fields! {
    COMM "comm" TID "tid" PID "pid" TIME "time" CPU "cpu" EVENT "event" TRACE "trace" IP "ip"
    SYM "sym" DSO "dso" DSOFF "dsoff" ADDR "addr" SYMOFF "symoff" PERIOD "period" IREGS "iregs"
    UREGS "uregs" BRSTACK "brstack" BRSTACKSYM "brstacksym" BRSTACKOFF "brstackoff"
    DATA_SRC "data_src" WEIGHT "weight" BPF_OUTPUT "bpf-output" SYNTH "synth" FLAGS "flags"
    PHYS_ADDR "phys_addr" METRIC "metric" MISC "misc" IPC "ipc" TOD "tod" CGROUP "cgroup"
    DATA_PAGE_SIZE "data_page_size" CODE_PAGE_SIZE "code_page_size" INS_LAT "ins_lat"
    RETIRE_LAT "retire_lat" MACHINE_PID "machine_pid" VCPU "vcpu" SRCLINE "srcline"
    SRCCODE "srccode" CALLINDENT "callindent" INSN "insn" INSNLEN "insnlen" DISASM "disasm"
    BRSTACKINSN "brstackinsn" BRSTACKINSNLEN "brstackinsnlen" BRSTACKDISASM "brstackdisasm"
    BRCNTR "brcntr"
}

/// The union of some fields: `set![IP SYM]`.
macro_rules! set {
    ($($field:ident)*) => { Fields::empty()$(.union(Fields::$field))* };
}
pub(super) use set;

const UNSUPPORTED: Fields = Fields::BRCNTR;

impl Fields {
    #[inline]
    pub fn has(self, any: Self) -> bool {
        self.intersects(any)
    }

    /// What `-F` calls the first of these fields.
    pub fn name(self) -> &'static str {
        NAMES
            .iter()
            .find(|(_, field)| self.has(*field))
            .map_or("", |(name, _)| name)
    }
}

/// The types of event that have a list of fields each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Hardware,
    Software,
    Tracepoint,
    Cache,
    Raw,
    Breakpoint,
    Synthesized,
    Other,
}

impl Class {
    pub const ALL: [Self; 8] = [
        Self::Hardware,
        Self::Software,
        Self::Tracepoint,
        Self::Cache,
        Self::Raw,
        Self::Breakpoint,
        Self::Synthesized,
        Self::Other,
    ];

    fn parse(prefix: &str) -> Option<Self> {
        Some(match prefix {
            "hw" => Self::Hardware,
            "sw" => Self::Software,
            "trace" => Self::Tracepoint,
            "raw" => Self::Raw,
            "break" => Self::Breakpoint,
            "synth" => Self::Synthesized,
            _ => return None,
        })
    }

    fn defaults(self) -> Fields {
        let place = set![IP SYM SYMOFF DSO];
        set![COMM TID CPU TIME EVENT]
            | match self {
                Self::Tracepoint => set![TRACE],
                Self::Synthesized => place | set![SYNTH],
                Self::Software => place | set![PERIOD BPF_OUTPUT],
                Self::Raw => {
                    place
                        | set![PERIOD ADDR DATA_SRC WEIGHT PHYS_ADDR DATA_PAGE_SIZE CODE_PAGE_SIZE INS_LAT RETIRE_LAT]
                }
                _ => place | set![PERIOD],
            }
    }

    fn allows(self, field: Fields) -> bool {
        match self {
            Self::Tracepoint => true,
            Self::Software => field != Fields::TRACE,
            _ => !field.has(set![TRACE BPF_OUTPUT]),
        }
    }
}

/// What the user chose for one class.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice {
    pub fields: Fields,
    /// Those that were named for all classes: samples that lack one are an error.
    pub demanded: Fields,
    /// Those that were removed from all classes.
    pub removed: Fields,
    /// Whether any `-F` touched this class.
    pub changed: bool,
    /// Whether `-F` asked for this class to be hidden, so that it has to exist.
    pub hidden: bool,
}

#[derive(Clone, Debug)]
pub struct Choices([Choice; Class::ALL.len()]);

impl Choices {
    pub fn parse(lists: &[String]) -> anyhow::Result<Self> {
        let mut choices = Self(Class::ALL.map(|class| Choice {
            fields: class.defaults(),
            ..Choice::default()
        }));
        for list in lists {
            choices.apply(list).with_context(|| format!("-F {list}"))?;
        }
        Ok(choices)
    }

    pub fn of(&self, class: Class) -> Choice {
        self.0[class as usize]
    }

    fn apply(&mut self, text: &str) -> anyhow::Result<()> {
        let (only, list) = match text.split_once(':') {
            Some((prefix, list)) => {
                let class = Class::parse(prefix)
                    .context("the type must be hw, sw, trace, raw, break or synth")?;
                (Some(class), list)
            }
            None => (None, text),
        };
        ensure!(
            only.is_some() || !list.is_empty(),
            "the list of fields is empty"
        );
        let classes = only.as_ref().map_or(&Class::ALL[..], std::slice::from_ref);
        let words: Vec<&str> = list.split(',').filter(|word| !word.is_empty()).collect();
        let signed = words
            .iter()
            .filter(|word| word.starts_with(['+', '-']))
            .count();
        ensure!(
            signed == 0 || signed == words.len(),
            "fields with and without + or - cannot be mixed"
        );

        for &class in classes.iter().filter(|_| signed == 0) {
            let choice = &mut self.0[class as usize];
            choice.fields &= Fields::FLAGS;
            (choice.changed, choice.hidden) = (true, words.is_empty());
        }
        words
            .into_iter()
            .try_for_each(|word| self.change(word, only))
    }

    fn change(&mut self, word: &str, only: Option<Class>) -> anyhow::Result<()> {
        let (wanted, name) = (
            !word.starts_with('-'),
            word.strip_prefix(['+', '-']).unwrap_or(word),
        );
        let Some(&(_, field)) = NAMES.iter().find(|(known, _)| *known == name) else {
            bail!("there is no field `{name}`: see `ferf script --help`");
        };
        ensure!(
            !wanted || !field.has(UNSUPPORTED),
            "the field `{name}` is not supported yet"
        );
        ensure!(
            only.is_none_or(|class| class.allows(field)),
            "events of that type have no `{name}`"
        );

        for (class, choice) in Class::ALL.into_iter().zip(&mut self.0) {
            // In perf, `flags` is one switch for all classes.
            if field == Fields::FLAGS {
                choice.fields.set(field, wanted);
            } else if only.map_or(class.allows(field), |only| only == class) {
                choice.fields.set(field, wanted);
                (choice.changed, choice.hidden) = (true, false);
                if only.is_none() {
                    choice.demanded.set(field, wanted);
                    choice.removed.set(field, !wanted);
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(lists: &[&str]) -> anyhow::Result<Choices> {
        Choices::parse(
            &lists
                .iter()
                .map(|list| list.to_string())
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_plain_list_replaces_and_a_signed_one_adjusts() {
        let choices = parse(&["comm,ip,trace", "+pid,-ip", "sw:time"]).unwrap();
        assert_eq!(choices.of(Class::Hardware).fields, set![COMM PID]);
        assert_eq!(choices.of(Class::Tracepoint).fields, set![COMM PID TRACE]);
        assert_eq!(choices.of(Class::Software).fields, set![TIME]);
    }

    #[test]
    fn mistakes_are_named() {
        let message = |list| format!("{:#}", parse(&[list]).unwrap_err());
        assert!(message("comm,+pid").contains("cannot be mixed"));
        assert!(message("com").contains("no field `com`"));
        assert!(message("hw:trace").contains("have no `trace`"));
        assert!(message("hard:ip").contains("the type must be"));
    }
}
