//! The addresses of a profile, with their names and their order.

mod view;

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use perf_session::{Image, ImageId, Images, TextId};
use perf_symbols::Symbol;
use rayon::prelude::*;

pub use self::view::Place;
use crate::collect::sites::Site;
use crate::{Aspect, Chains, Key, Plan};

const UNRANKED: u32 = u32::MAX;

/// A symbol that some site is in, or a function that was inlined into it.
struct Function {
    image: ImageId,
    symbol: u32,
    inlined: Option<TextId>,
    start: u64,
    end: u64,
    /// Demangled on first use.
    name: OnceLock<Box<[u8]>>,
}

pub(crate) struct Places {
    images: Arc<Images>,
    image_paths: bool,
    source_paths: bool,
    /// Whether call trees go by functions alone.
    by_function: bool,
    sites: Vec<Site>,
    /// For each site, its index in `functions`, or `UNRANKED`.
    function_of: Vec<u32>,
    functions: Vec<Function>,
    /// For each image, the rank of its name.
    image_ranks: Vec<u32>,
    /// For each function, its rank by image name, extent and name. Copies of one binary share them.
    function_ranks: Vec<u32>,
    /// For each function, the rank of its name, if a key needs that.
    name_ranks: Vec<u32>,
    /// For each site, the ranks of the names of its line and its file, if a key needs them.
    line_ranks: Vec<u32>,
    file_ranks: Vec<u32>,
    /// For each site, a number that it shares with those that a call tree does not tell apart.
    steps: Vec<u32>,
}

impl Places {
    pub fn new(sites: Vec<Site>, images: Arc<Images>, plan: &Plan) -> Self {
        let (function_of, functions) = functions(&sites, &images);
        let mut places = Self {
            images,
            image_paths: plan.image_paths,
            source_paths: plan.source_paths,
            by_function: (plan.chains.iter()).all(|chains| !chains.by_address && !chains.by_line),
            sites,
            function_of,
            functions,
            image_ranks: Vec::new(),
            function_ranks: Vec::new(),
            name_ranks: Vec::new(),
            line_ranks: Vec::new(),
            file_ranks: Vec::new(),
            steps: Vec::new(),
        };
        places.image_ranks = ranks(
            places
                .images
                .iter()
                .map(|(_, image)| places.image_name(image))
                .collect(),
        );
        let extent = |own: &Function| {
            let inlined = own.inlined.map(|name| places.images.text(name));
            // Two builds of one program can have different functions in the same place.
            let table = places.images.symbols(own.image);
            let name = table.and_then(|table| Some(table.get(own.symbol)?.raw_name()));
            (
                places.image_ranks[own.image.index()],
                own.start,
                own.end,
                name,
                inlined,
            )
        };
        places.function_ranks = ranks(places.functions.iter().map(extent).collect());
        let by_name = |key: &Key| {
            matches!(
                key,
                Key::Place(
                    _,
                    Aspect::Symbol | Aspect::SymbolName | Aspect::SymbolOffset
                )
            )
        };
        if plan.keys.iter().any(by_name) {
            places.name_ranks = ranks(
                places
                    .functions
                    .par_iter()
                    .map(|own| places.name(own))
                    .collect(),
            );
        }
        let has = |aspect| {
            (plan.keys.iter()).any(|key| matches!(key, Key::Place(_, own) if *own == aspect))
        };
        if has(Aspect::SourceLine) {
            places.line_ranks = places.ranks_by(|place| place.line_name());
        }
        if has(Aspect::SourceFile) {
            places.file_ranks = places.ranks_by(|place| place.file_name());
        }
        if let Some(chains) = &plan.chains {
            places.steps = places.steps(chains);
        }
        places
    }

    fn ranks_by<'a, T: Ord + Send>(&'a self, key: impl Fn(Place<'a>) -> T) -> Vec<u32> {
        ranks(self.iter().map(key).collect())
    }

    /// The order of equal siblings in perf's call trees. perf compares images by where it allocated
    /// them, for which the order of their first mappings stands in.
    fn steps(&self, chains: &Chains) -> Vec<u32> {
        let code = |place: Place<'_>| {
            let start = place.extent().filter(|_| !chains.by_address);
            let start = start.map(|(start, _)| start);
            (place.image(), start.is_none(), start.unwrap_or(place.ip()))
        };
        // An inlined function is the same wherever it was inlined.
        let function = |place: Place<'_>| match place.is_inlined() {
            true => (None, false, 0),
            false => code(place),
        };
        let line = |place: Place<'_>| place.line().map(|_| place.line_name());
        if chains.by_address {
            self.ranks_by(|place| Reverse((code(place), place.inlined_name(), line(place))))
        } else if chains.by_line {
            self.ranks_by(|place| Reverse((line(place), place.inlined_name(), function(place))))
        } else {
            self.ranks_by(|place| Reverse((place.inlined_name(), function(place))))
        }
    }

    fn image_name<'a>(&self, image: &'a Image) -> &'a [u8] {
        if self.image_paths {
            image.long_name()
        } else {
            image.short_name()
        }
    }

    fn name<'a>(&'a self, function: &'a Function) -> &'a [u8] {
        if let Some(name) = function.inlined {
            return self.images.text(name);
        }
        function.name.get_or_init(|| {
            self.images
                .symbol_name(function.image, function.symbol)
                .into()
        })
    }

    #[inline]
    pub fn get(&self, number: u32) -> Place<'_> {
        Place {
            places: self,
            number,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Place<'_>> {
        (0..self.sites.len() as u32).map(|number| self.get(number))
    }

    #[inline]
    pub fn site(&self, number: u32) -> &Site {
        &self.sites[number as usize]
    }

    #[inline]
    pub fn step(&self, number: u32) -> u32 {
        self.steps[number as usize]
    }
}

fn functions(sites: &[Site], images: &Images) -> (Vec<u32>, Vec<Function>) {
    let mut functions = Vec::new();
    let mut numbers = HashMap::default();
    let mut number = |site: &Site| {
        let (image, symbol) = site.image.zip(site.symbol)?;
        let Symbol { start, end, .. } = images.symbols(image)?.get(symbol)?;
        Some(
            *numbers
                .entry((image, symbol, site.inlined))
                .or_insert_with(|| {
                    functions.push(Function {
                        image,
                        symbol,
                        inlined: site.inlined,
                        start,
                        end,
                        name: OnceLock::new(),
                    });
                    functions.len() as u32 - 1
                }),
        )
    };
    let numbers = sites
        .iter()
        .map(|site| number(site).unwrap_or(UNRANKED))
        .collect();
    (numbers, functions)
}

/// For each value, how many distinct values are less.
pub(crate) fn ranks<T: Ord + Send>(values: Vec<T>) -> Vec<u32> {
    let mut ranks = vec![0; values.len()];
    let mut sorted: Vec<(T, u32)> = values.into_iter().zip(0..).collect();
    sorted.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
    for (equals, rank) in sorted.chunk_by(|a, b| a.0 == b.0).zip(0..) {
        for (_, index) in equals {
            ranks[*index as usize] = rank;
        }
    }
    ranks
}
