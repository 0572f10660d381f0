//! The lines of page faults.

use perf_format::CpuMode;
use perf_session::Location;

use super::{Lines, Moment};
use crate::text::cells::Put;
use crate::text::put;

impl Lines<'_> {
    pub(super) fn fault(&mut self, out: &mut Vec<u8>, at: Moment<'_>, major: bool) {
        if !self.find_callers(at) {
            return;
        }
        let (sample, verbose) = (at.sample, self.args.verbose > 0);
        self.head(out, at.member(), at.time(), sample.cpu, Some(0));
        let addresses = [sample.ip, sample.fields.addr().unwrap_or(0)];
        let [code, data] =
            addresses.map(|address| self.callers.locate(at.item, sample.mode, address));
        put!(out, if major { "maj" } else { "min" }, "fault [");
        self.write_place(out, &code, verbose, true);
        put!(out, "] => ");
        self.write_place(out, &data, true, verbose);
        let level = match sample.mode {
            CpuMode::Kernel => "k",
            CpuMode::User => ".",
            _ => "H",
        };
        put!(
            out,
            " (",
            if data.image.is_some() { "d" } else { "?" },
            level,
            ")"
        );
        self.end(out);
    }

    fn write_place(&self, out: &mut Vec<u8>, place: &Location, with_file: bool, with_symbol: bool) {
        if let Some(file) = self.callers.file(place).filter(|_| with_file) {
            put!(out, file, "@");
        }
        match self
            .callers
            .symbol(place)
            .zip(self.callers.offset(place))
            .filter(|_| with_symbol)
        {
            Some((name, offset)) => out.put(&name).put(b"+0x").hex(offset, 0),
            None => out.put(b"0x").hex(place.address, 0),
        };
    }
}
