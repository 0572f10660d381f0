//! From the name of one event to its encodings.

use perf_format::EventType;

use super::syntax::{self, Event, Source, Term};
use super::{Catalog, Generic, Pmu, Selector, modifiers, suggest, terms};

/// Where a hardware or cache event's configuration names the PMU of a hybrid processor.
const PMU_TYPE_SHIFT: u32 = 32;

/// The kernel's bits for a breakpoint's accesses.
const READ: u32 = 1;
const WRITE: u32 = 2;
const EXECUTE: u32 = 4;

type Resolved = Result<Vec<Selector>, String>;

impl Catalog {
    pub(super) fn resolve(&self, event: &Event<'_>) -> Resolved {
        let mut events = match event.source {
            Source::Breakpoint {
                address,
                length,
                access,
            } => with_terms(
                vec![breakpoint(event.text, address, length, access)?],
                event,
            )?,
            Source::Name(name) => self.by_name(name, event)?,
            Source::Pair(first, second) => match (syntax::number(first), syntax::number(second)) {
                (Some(kind), Some(config)) => {
                    let kind = kind.try_into().map_err(|_| "a type has 32 bits")?;
                    with_terms(
                        vec![Selector::new(event.text, EventType(kind), config)],
                        event,
                    )?
                }
                _ if self.is_tracepoint(first, second, event) => {
                    with_terms(self.tracepoints.select(first, second)?, event)?
                }
                _ => {
                    let source = Source::Name(first);
                    return self.resolve(&Event {
                        source,
                        modifiers: second,
                        ..event.clone()
                    });
                }
            },
        };
        if event.modifiers.contains('W') {
            return Err("`W` is for groups, as in `{a,b}:W`".into());
        }
        events
            .iter_mut()
            .try_for_each(|it| modifiers::apply(event.modifiers, it))?;
        Ok(events)
    }

    /// Whether `first:second` names a tracepoint, and not an event with modifiers.
    fn is_tracepoint(&self, first: &str, second: &str, event: &Event<'_>) -> bool {
        event.terms.is_some()
            || !event.modifiers.is_empty()
            || self.tracepoints.has_subsystem(first)
            || !(modifiers::could_be(second) || Generic::named(first).is_some())
    }

    fn by_name(&self, name: &str, event: &Event<'_>) -> Resolved {
        let generic = Generic::named(name);
        if let Some(generic) = generic.as_ref().filter(|it| !it.is_hardware()) {
            let name = event.text.into();
            return with_terms(
                vec![Selector {
                    name,
                    ..generic.selector()
                }],
                event,
            );
        }
        let given = event.terms.as_deref().unwrap_or_default();
        // These two PMUs have no events in sysfs.
        let names_own = |term: &Term<'_>| {
            term.value.is_none() && Generic::named(term.name).is_some_and(|it| !it.is_hardware())
        };
        if let ("software" | "tool", Some(at)) = (name, given.iter().position(names_own)) {
            let mut rest = given.to_vec();
            let own = rest.remove(at).name;
            let terms = Some(rest);
            return self.by_name(
                own,
                &Event {
                    terms,
                    ..event.clone()
                },
            );
        }
        let pmus = if event.terms.is_some() {
            self.pmus_named(name)
        } else {
            Vec::new()
        };
        if !pmus.is_empty() {
            return self.on_each(&pmus, given, |pmu| {
                match pmu.is_core && pmu.name != name && self.is_hybrid() {
                    true => format!("{}{}", pmu.name, &event.text[name.len()..]),
                    false => event.text.into(),
                }
            });
        }

        let plain = match (generic, terms::raw_config(name)) {
            (Some(generic), _) => Some((generic.kind, generic.config)),
            (None, raw) => raw.map(|config| (EventType::RAW, config)),
        };
        let has_it = |pmu: &&Pmu| {
            if plain.is_some() {
                pmu.is_core
            } else {
                pmu.alias(name).is_some()
            }
        };
        let pmus: Vec<&Pmu> = self.pmus().iter().filter(has_it).collect();
        match plain {
            Some((kind, config)) if pmus.is_empty() => {
                with_terms(vec![Selector::new(event.text, kind, config)], event)
            }
            None if pmus.is_empty() => Err(self.unknown(name, event.terms.is_some())),
            _ => {
                let terms = [&[Term { name, value: None }], given].concat();
                self.on_each(&pmus, &terms, |pmu| match pmu.is_core && self.is_hybrid() {
                    true => qualified(pmu, name, event),
                    false => event.text.into(),
                })
            }
        }
    }

    fn pmus_named(&self, name: &str) -> Vec<&Pmu> {
        match self.pmus().iter().find(|pmu| pmu.name == name) {
            Some(pmu) => vec![pmu],
            None => self
                .pmus()
                .iter()
                .filter(|pmu| pmu.answers_to(name))
                .collect(),
        }
    }

    fn is_hybrid(&self) -> bool {
        self.pmus().iter().filter(|pmu| pmu.is_core).count() > 1
    }

    /// The event on each PMU that takes the terms, or why the first does not.
    fn on_each(
        &self,
        pmus: &[&Pmu],
        terms: &[Term<'_>],
        name: impl Fn(&Pmu) -> String,
    ) -> Resolved {
        let (mut events, mut refusal) = (Vec::new(), None);
        for pmu in pmus {
            match self.on(pmu, terms, name(pmu)) {
                Ok(event) => events.push(event),
                Err(problem) => refusal = refusal.or(Some(problem)),
            }
        }
        refusal
            .filter(|_| events.is_empty())
            .map_or(Ok(events), Err)
    }

    fn on(&self, pmu: &Pmu, terms: &[Term<'_>], name: String) -> Result<Selector, String> {
        let mut event = Selector::new(name, EventType(pmu.kind), 0);
        event.pmu = Some(pmu.name.clone());
        (event.cpus, event.machine_wide) = (pmu.cpus.clone(), pmu.is_uncore());
        let (mut alias, mut generic, mut given) = (None, None, Vec::new());
        for term in terms {
            let name = match (term.name, term.value) {
                (name, None) if pmu.format(name).is_none() => name,
                ("event", Some(name)) if syntax::number(name).is_none() => name,
                _ => "",
            };
            let own = pmu.alias(name);
            let common =
                Generic::named(name).filter(|it| own.is_none() && it.is_hardware() && pmu.is_core);
            if own.is_none() && common.is_none() {
                given.push(*term);
            } else if alias.is_some() || generic.is_some() {
                return Err(format!(
                    "`{name}` is a second event between one pair of slashes"
                ));
            } else {
                (alias, generic) = (own, common);
            }
        }
        if let Some(Generic { kind, config, .. }) = generic {
            let owner = if self.is_hybrid() {
                u64::from(pmu.kind)
            } else {
                0
            };
            (event.attr.kind, event.attr.config) = (kind, config | owner << PMU_TYPE_SHIFT);
        }
        terms::start(&mut event, pmu, alias, &given)?;
        terms::apply(&mut event, Some(pmu), &given)?;
        Ok(event)
    }

    fn unknown(&self, name: &str, has_terms: bool) -> String {
        let pmus = self
            .pmus()
            .iter()
            .map(|pmu| pmu.name.clone())
            .filter(|_| has_terms);
        let known = (Generic::all().into_iter().flat_map(|it| it.names))
            .chain(self.pmus().iter().flat_map(Pmu::alias_names))
            .chain(self.tracepoints.names())
            .chain(pmus);
        let is_pmu = self.pmus().iter().any(|pmu| pmu.name == name);
        let hint = match suggest::nearest(name, known) {
            _ if is_pmu => format!("did you mean `{name}//`?"),
            Some(guess) => guess,
            None if has_terms && !name.contains('.') => "`list` shows those of this machine".into(),
            None => format!(
                "`list` shows those of this machine; {}",
                suggest::NO_VENDOR_TABLES
            ),
        };
        format!(
            "no such {}: {hint}",
            if has_terms { "PMU or event" } else { "event" }
        )
    }
}

/// Applies the terms of events that no PMU in sysfs describes.
fn with_terms(mut events: Vec<Selector>, event: &Event<'_>) -> Resolved {
    let given = event.terms.as_deref().unwrap_or_default();
    events
        .iter_mut()
        .try_for_each(|it| terms::apply(it, None, given))?;
    Ok(events)
}

/// `cpu_core/cycles,period=9/u` for `cycles/period=9/u`.
fn qualified(pmu: &Pmu, name: &str, event: &Event<'_>) -> String {
    let (pmu, modifiers) = (&pmu.name, event.modifiers);
    match event.text.split_once('/') {
        Some((_, rest)) if !rest.starts_with('/') => format!("{pmu}/{name},{rest}"),
        _ => format!("{pmu}/{name}/{modifiers}"),
    }
}

fn breakpoint(
    name: &str,
    address: u64,
    length: Option<u64>,
    access: Option<&str>,
) -> Result<Selector, String> {
    let kind = match access.unwrap_or("rw") {
        "r" => READ,
        "w" => WRITE,
        "rw" | "wr" => READ | WRITE,
        "x" => EXECUTE,
        other => return Err(format!("a breakpoint is for r, w, rw or x, not `{other}`")),
    };
    // x86 wants a word for an instruction. Where instructions have four bytes, that is the length.
    let is_word = kind == EXECUTE && !cfg!(target_arch = "aarch64");
    let usual = if is_word {
        size_of::<usize>() as u64
    } else {
        4
    };
    let mut event = Selector::new(name, EventType::BREAKPOINT, 0);
    let attr = &mut event.attr;
    (attr.bp_type, attr.config1) = (kind, address);
    attr.config2 = length.filter(|length| *length != 0).unwrap_or(usual);
    event.terms.default_period = Some(1);
    Ok(event)
}
