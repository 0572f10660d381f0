//! `buildid-cache --missing`: the part of a recording's list that the cache lacks.

use std::io::Write;

use anyhow::Context as _;
use perf_buildid::{BuildId, Cache};
use perf_format::Feature;

use super::{File, find_hits, lines};
use crate::context::Context;
use crate::input::InputArgs;
use crate::{reading, terminal};

pub fn print(context: &Context, input: &InputArgs, cache: &Cache) -> anyhow::Result<()> {
    let print = |all: Vec<(&[u8], Option<BuildId>)>| {
        let mut files = Vec::new();
        for (path, id) in all {
            let file = id.filter(|id| is_missing(cache, id)).map(|id| File {
                guest: None,
                path: path.into(),
                id: id.to_string(),
            });
            files.extend(file);
        }
        files.dedup();
        let mut out = context.output()?;
        out.write_all(&lines(files, context.compat.release))?;
        anyhow::Ok(out.finish()?)
    };
    let reader = input.open()?;
    let features = reader.metadata().features();
    if features.contains(Feature::BUILD_ID) {
        let listed = features.build_ids().with_context(|| input.name())?;
        let listed = listed.into_iter().flatten();
        print(
            listed
                .map(|file| (file.path, BuildId::new(file.id)))
                .collect(),
        )?;
        return reading::conclude_header(context, input, reader);
    }
    let (hits, outcome) = find_hits(context, input, reader)?;
    let images = hits.iter().map(|id| outcome.images.get(*id));
    print(
        images
            .map(|image| (image.recorded_name(), image.build_id().cloned()))
            .collect(),
    )?;
    reading::conclude_without_losses(context, input, outcome)
}

fn is_missing(cache: &Cache, id: &BuildId) -> bool {
    if cache.kallsyms(id).is_some() {
        return false;
    }
    let Some(copy) = cache.elf(id).or_else(|| cache.vdso(id)) else {
        return true;
    };
    let is_spoiled = match perf_buildid::of_file(&copy) {
        Ok(own) => !own.is_some_and(|own| own.matches(id)),
        Err(_) => true,
    };
    if is_spoiled {
        terminal::message(format_args!(
            "warning: {} does not have its build id",
            copy.display()
        ));
    }
    is_spoiled
}
