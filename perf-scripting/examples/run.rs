//! Runs a Python or Perl script over the samples of a recording.

use std::error::Error;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use perf_format::{Feature, Reader};
use perf_scripting::script::{Language, Launch, Script};
use perf_scripting::{Host, Installation, Options};
use perf_session::{Session, Settings};
use perf_tracepoint::{Compat, TracingData};

struct Plain;

impl Host for Plain {}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [recording, path] = &words[..] else {
        return Err("usage: run RECORDING SCRIPT".into());
    };
    let session = Session::new(Reader::open(recording)?, Settings::default());
    let formats = session.metadata().features().raw(Feature::TRACING_DATA);
    let formats = formats.map(|bytes| TracingData::parse(bytes, Compat::LATEST));
    let formats = formats.transpose()?;

    let language = Language::of_path(path).ok_or("the script must end in .py or .pl")?;
    let launch = Launch::new(language, path.clone(), Installation::find());
    let mut script = Script::spawn(launch, Stdio::inherit(), Arc::new(Plain), |_| {})?;
    let ready = script.wait_until_ready().ok_or("the script has ended")?;
    let calls = ready.calls(session.images(), formats.as_ref(), Options::default());
    script.send(&calls.definitions())?;
    session.map_ordered(
        || calls.encoder(),
        |encoder, item, out| encoder.item(item, out),
        |batch| script.send(batch),
    )?;
    eprintln!("{}", script.finish()?);
    Ok(())
}
