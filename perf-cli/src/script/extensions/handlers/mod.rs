//! `-s`: giving the samples to a script.

mod packaged;
mod relay;
mod request;
mod signals;

use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus, Stdio};
use std::sync::Arc;

use perf_format::{Body, Metadata};
use perf_scripting::script::{Encoder, Reading, Ready, Script};
use perf_session::{Item, Outcome, Records, Session, Settings};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub use self::request::Request;
use super::Knowledge;
use crate::context::Context;
use crate::script::counts::{self, Counts};
use crate::script::printer::Printer;
use crate::script::{Args, Plan};
use crate::terminal;
use crate::trace::architecture::Architecture;

impl Request {
    /// Runs the script up to the end of its `trace_begin`.
    pub fn start(self, args: &Args, knowledge: Arc<Knowledge>) -> anyhow::Result<Handlers> {
        // A script must not read the recording from under ferf.
        let stdin = args
            .input
            .path()
            .map_or(Stdio::null(), |_| Stdio::inherit());
        let mut script = Script::spawn(self.0, stdin, knowledge, |status| exit_as(status))?;
        signals::pass_on(script.id(), script.as_fd().try_clone_to_owned()?);
        match script.wait_until_ready() {
            Some(ready) => Ok(Handlers { script, ready }),
            None => exit_as(script.finish()?),
        }
    }
}

/// A script that waits for samples.
pub struct Handlers {
    script: Script,
    ready: Ready,
}

impl Handlers {
    /// Has the session bring what the script handles, and the printer leave that alone.
    pub fn adjust(&self, plan: &mut Plan, settings: &mut Settings) {
        let mut kinds = plan.records();
        kinds.extend(self.ready.records());
        settings.records = Records::Only(kinds);
        settings.preload_kernel = false;
        if self.ready.handles_records() {
            (plan.traces.shows_errors, plan.shows_counts) = (false, false);
        }
    }

    /// Returns only if the script took every call and succeeded, or if ferf failed.
    pub fn run(
        self,
        session: Session,
        plan: &Plan,
        args: &Args,
        context: &Context,
    ) -> anyhow::Result<Outcome> {
        let Self { mut script, ready } = self;
        context.progress.end();
        let (images, formats) = (
            Arc::clone(session.images()),
            plan.texts.tracepoints().data(),
        );
        let calls = ready.calls(&images, formats, super::options(plan));
        let worker = || Worker {
            plan,
            printer: Printer::new(plan, Arc::clone(&images)),
            encoder: calls.encoder(),
            counts: Counts::default(),
            text: Vec::new(),
        };
        let mut has_ended = false;
        let mut sink = |batch: &[u8]| {
            script.send(batch).inspect_err(|_| has_ended = true)?;
            plan.check()
        };
        let outcome = sink(&calls.definitions())
            .and_then(|()| plan.in_order(|| session.map_ordered(worker, Worker::take, sink)));
        let status = script.finish()?;
        signals::stop_passing();
        for warning in calls.into_warnings() {
            terminal::message(format_args!("{}: warning: {warning}", args.input.name()));
        }
        if !status.success() || has_ended {
            exit_as(status);
        }
        outcome
    }
}

struct Worker<'a> {
    plan: &'a Plan,
    printer: Printer<'a>,
    encoder: Encoder<'a>,
    counts: Counts,
    text: Vec<u8>,
}

impl Worker<'_> {
    #[inline]
    fn take(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        self.text.clear();
        let is_kept = self.printer.select(item, &mut self.text);
        self.encoder.print(&self.text, out);
        if is_kept || (item.sample().is_none() && self.record(item, out)) {
            self.encoder.item(item, out);
        }
    }

    /// Takes in counts, and tells whether any other record passes the filters.
    fn record(&mut self, item: &Item<'_>, out: &mut Vec<u8>) -> bool {
        let (record, metadata, plan) = (item.record(), item.metadata(), self.plan);
        match record.body(metadata) {
            Ok(Body::AuxtraceError(error)) => plan.filters.keeps_time(error.time.unwrap_or(0)),
            Ok(Body::Switch(_)) => {
                let id = metadata.event_for(record).and_then(|it| it.trailer(record));
                let cpu = id.ok().and_then(|id| id.cpu);
                cpu.is_none() || plan.filters.keeps_cpu(cpu)
            }
            Ok(body) if counts::KINDS.contains(&record.kind()) && !plan.shows_counts => {
                let release = plan.rules.compat.release;
                if let Some((time, rows)) = self.counts.take(&body, metadata, release) {
                    let layouts = plan.rules.layouts(metadata);
                    let readings = (rows.iter())
                        .map(|it| Reading::new(&layouts[it.event].name, it.cpu, it.tid, it.counts));
                    self.encoder.round(time, readings, out);
                }
                false
            }
            _ => true,
        }
    }
}

pub fn system_calls(metadata: &Metadata) -> Option<fn(usize) -> Option<&'static str>> {
    let (own, _) = Architecture::of(metadata, None).ok()?;
    Some(own.call_name)
}

fn reader_has_left() -> bool {
    let mut output = [PollFd::from_borrowed_fd(
        rustix::stdio::stdout(),
        PollFlags::empty(),
    )];
    poll(&mut output, Some(&Timespec::default())) == Ok(1)
}

/// Ends ferf as a script ended, which has said whatever there was to say.
fn exit_as(status: ExitStatus) -> ! {
    const SIGNALLED: i32 = 128;
    process::exit(match (status.code(), status.signal()) {
        (Some(code), _) => code,
        // A reader that stops early, such as `head`, has all that it wants.
        (_, Some(libc::SIGPIPE)) if reader_has_left() => 0,
        (_, signal) => {
            terminal::message(format_args!("the script was ended by {status}"));
            SIGNALLED + signal.unwrap_or(0)
        }
    })
}
