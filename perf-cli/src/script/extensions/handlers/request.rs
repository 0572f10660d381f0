//! What the flags and words for scripts ask for.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use bstr::ByteSlice;
use perf_scripting::Installation;
use perf_scripting::script::{Language, Launch, skeleton};

use super::packaged;
use crate::context::Context;
use crate::rewrite::TextFile;
use crate::script::Args;
use crate::tracepoints::Tracepoints;
use crate::{reading, terminal};

/// A script to give the recording to.
pub struct Request(pub(super) Launch);

impl Request {
    /// Does whatever needs no pass over the recording, and breaks. Otherwise it gives the script,
    /// if there is one.
    pub fn take(args: &Args, context: &Context) -> anyhow::Result<ControlFlow<(), Option<Self>>> {
        let (own, installation) = (&args.extensions, Installation::find());
        let (name, arguments) = match (&own.script, &own.gen_script, &own.words[..]) {
            _ if own.list => return packaged::list(&installation, context).map(Break),
            (_, Some(wish), _) => return generate(wish, args, context).map(Break),
            (Some(name), ..) if name == "lang" => return list_languages(context).map(Break),
            (Some(name), _, arguments) => (name, arguments),
            (None, _, []) => return Ok(Continue(None)),
            (None, _, [name, arguments @ ..]) => {
                packaged::run_if_named(own, &installation, context)?;
                ensure!(
                    Language::of_path(name.as_ref()).is_some(),
                    "there is no script `{}`: `ferf script -l` lists those that have names",
                    name.display()
                );
                ensure!(!own.all_cpus, "-a is for a script that is run by name");
                (name, arguments)
            }
        };
        let (language, path) = split_language(name)?;
        let mut launch = Launch::new(language, installation.script(language, path), installation);
        launch.arguments = arguments.to_vec();
        Ok(Continue(Some(Self(launch))))
    }
}

/// `LANGUAGE:FILE`, or a file whose extension tells.
fn split_language(name: &OsString) -> anyhow::Result<(Language, &Path)> {
    let prefixed = name
        .as_bytes()
        .split_once_str(":")
        .and_then(|(prefix, path)| {
            let language = Language::named(prefix.to_str().ok()?)?;
            Some((language, Path::new(OsStr::from_bytes(path))))
        });
    let path = Path::new(name);
    prefixed
        .or_else(|| Some((Language::of_path(path)?, path)))
        .with_context(|| {
            let name = name.display();
            format!(
                "{name}: a script must end in .py or .pl, or be given as python:FILE or perl:FILE"
            )
        })
}

fn list_languages(context: &Context) -> anyhow::Result<()> {
    let mut output = context.error_output()?;
    let title = "Scripting language extensions (used in perf script -s [spec:]script.[spec]):";
    writeln!(output, "\n{title}\n")?;
    for language in Language::ALL {
        for name in [&language.to_string(), language.extension()] {
            writeln!(output, "  {name:42} [{language}]")?;
        }
    }
    writeln!(output)?;
    Ok(output.finish()?)
}

fn generate(wish: &Path, args: &Args, context: &Context) -> anyhow::Result<()> {
    let (language, path): (_, PathBuf) = match wish.to_str().and_then(Language::named) {
        Some(language) => (
            language,
            format!("perf-script.{}", language.extension()).into(),
        ),
        None => {
            let problem = || {
                format!(
                    "-g {}: give python, perl, or a .py or .pl file",
                    wish.display()
                )
            };
            (Language::of_path(wish).with_context(problem)?, wish.into())
        }
    };
    let reader = args.input.open()?;
    let tracepoints = Tracepoints::new(reader.metadata());
    let formats = tracepoints.data().map_or(&[][..], |data| data.formats());
    TextFile::write(&path, skeleton(language, formats).as_bytes(), context)?;
    terminal::message(format_args!(
        "generated {language} script: {}",
        path.display()
    ));
    reading::conclude_header(context, &args.input, reader)
}
