//! Records a command with its call chains: `cargo run --example record -- out.data ls -R /usr`.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use perf_record::event::{CallGraph, Catalog};
use perf_record::record::{Destination, Plan, Recorder, Settings};
use perf_record::{Held, Target, cpus};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let [path, program, arguments @ ..] = &words[..] else {
        return Err("usage: record FILE COMMAND...".into());
    };
    let mut command = Command::new(program);
    command.args(arguments);
    let held = Held::new(command)?;
    let mut target = Target::threads(&[held.pid()])?;
    target.cpus = cpus::online()?;

    let (catalog, mut settings) = (Catalog::running(), Settings::default());
    settings.awaits_exec = true;
    settings.call_graph = CallGraph::FramePointers;
    let prepared = Plan::new(catalog.parse("cycles")?, target, settings)?.open(&catalog)?;
    let mut recorder = Recorder::start(prepared, Destination::File(File::create(path)?))?;
    let mut workload = held.start()?;
    while workload.status().is_none() {
        recorder.step(&[], Duration::from_millis(100))?;
    }
    let summary = recorder.finish()?;
    println!("{} samples, {} lost", summary.samples, summary.lost);
    summary.failure.map_or(Ok(()), |error| Err(error.into()))
}
