//! ferf's answers to what scripts and filters ask.

use std::sync::{Mutex, MutexGuard, PoisonError};

use perf_format::Metadata;
use perf_scripting::{Host, Wish};
use perf_session::TraceFlags;

use crate::compat::Release;
use crate::config::Config;
use crate::context::Context;
use crate::itrace::{self, ItraceArgs};
use crate::script::listing;
use crate::script::traced::{Code, InstructionSet, flags};
use crate::text::memory::DataSource;
use crate::text::registers::RegisterNames;

pub struct Knowledge {
    release: Release,
    set: InstructionSet,
    registers: RegisterNames,
    call_name: Option<fn(usize) -> Option<&'static str>>,
    config: Config,
    /// The source file that was asked for last.
    source: Mutex<(Vec<u8>, perf_symbols::SourceFile)>,
    /// `None` once decoding has been set up.
    letters: Mutex<Option<ItraceArgs>>,
}

impl Knowledge {
    pub fn new(context: &Context, metadata: &Metadata, letters: ItraceArgs) -> Self {
        Self {
            release: context.compat.release,
            set: InstructionSet::of(metadata),
            registers: RegisterNames::new(metadata),
            call_name: super::handlers::system_calls(metadata),
            config: context.config.clone(),
            source: Mutex::default(),
            letters: Mutex::new(Some(letters)),
        }
    }

    /// The user's `--itrace`, or else a script's, which can choose no more after this.
    pub fn settle_letters(&self) -> ItraceArgs {
        lock(&self.letters).take().unwrap_or_default()
    }
}

impl Host for Knowledge {
    fn instruction_length(&self, bytes: &[u8], is_64_bit: bool) -> Option<usize> {
        let code = Code {
            ip: 0,
            bytes,
            is_64_bit,
            set: self.set,
        };
        code.first().map(<[u8]>::len)
    }

    fn data_source(&self, bits: u64) -> String {
        DataSource(bits).summary(self.release)
    }

    fn branch_letters(&self, flags: TraceFlags) -> String {
        flags::letters(flags)
    }

    fn branch_words(&self, flags: TraceFlags) -> String {
        flags::words(flags, self.release)
    }

    fn register(&self, number: u32) -> &str {
        self.registers.name(number)
    }

    /// Scripts know the names of libaudit, which has its own for two calls.
    fn system_call(&self, number: usize) -> Option<&str> {
        Some(match self.call_name?(number)? {
            "pread64" => "pread",
            "pwrite64" => "pwrite",
            name => name,
        })
    }

    fn source_text(&self, path: &[u8], line: u32) -> Option<Vec<u8>> {
        let mut source = lock(&self.source);
        if source.0 != path {
            *source = (path.into(), listing::read(path));
        }
        source.1.line(line).map(Vec::from)
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.config.text(key)
    }

    fn choose_itrace(&self, letters: &str) -> Wish {
        match &mut *lock(&self.letters) {
            Some(given) if given.itrace.is_empty() && !given.no_itrace => {
                if !itrace::is_valid(letters) {
                    return Wish::Invalid;
                }
                given.itrace.push(letters.into());
                Wish::Granted
            }
            _ => Wish::Overruled,
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
