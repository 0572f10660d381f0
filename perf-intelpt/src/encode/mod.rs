//! A model of the trace unit, for making traces without the hardware.
//!
//! The caller runs a program, or pretends to, and tells an [`Encoder`] what happens.
//!
//! ```
//! use perf_intelpt::encode::{Encoder, Options};
//! use perf_intelpt::packet::{Packet, Packets, Tnt};
//!
//! let mut encoder = Encoder::new(Options::default());
//! encoder.enable(0x1000);
//! encoder.call(0x1005);
//! encoder.conditional(false);
//! encoder.near_return(0x1005);
//! let trace = encoder.take();
//! assert_eq!(Packets::new(&trace).last(), Tnt::new(0b01, 2).map(Packet::Tnt).map(Ok));
//! ```

mod clock;

use std::collections::VecDeque;

pub use clock::Clock;

use self::clock::Timer;
use crate::packet::{Ip, Packet, Tnt};

/// The calls that the hardware remembers.
const RETURN_STACK: usize = 64;

/// How the trace unit is set up.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whether a return to where it was called from is a TNT bit. On by default.
    pub compress_returns: bool,
    /// Whether TNT packets may be long.
    pub long_tnt: bool,
    /// Whether the TIP of an indirect jump or call waits for the TNT packet to fill.
    pub defer_tips: bool,
    /// The bytes between one PSB and the next. 4096 by default.
    pub psb_period: usize,
    /// The timing packets, if there are any.
    pub clock: Option<Clock>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            compress_returns: true,
            long_tnt: false,
            defer_tips: false,
            psb_period: 4096,
            clock: None,
        }
    }
}

/// Turns what a processor does into packets.
#[derive(Debug)]
pub struct Encoder {
    options: Options,
    timer: Option<Timer>,
    bytes: Vec<u8>,
    since_psb: usize,
    last_ip: u64,
    /// The outcomes that are not yet written, and the TIPs that wait for them.
    outcomes: Tnt,
    deferred: Vec<u64>,
    returns: VecDeque<u64>,
    enabled: bool,
    is_64_bit: bool,
    interrupts: bool,
    in_transaction: bool,
}

impl Encoder {
    /// A trace that opens with a PSB, in 64-bit mode and with tracing off.
    pub fn new(options: Options) -> Self {
        let mut encoder = Self {
            options,
            timer: options.clock.map(Timer::new),
            bytes: Vec::new(),
            since_psb: 0,
            last_ip: 0,
            outcomes: Tnt::default(),
            deferred: Vec::new(),
            returns: VecDeque::new(),
            enabled: false,
            is_64_bit: true,
            interrupts: false,
            in_transaction: false,
        };
        encoder.synchronize(0);
        encoder
    }

    /// The bytes since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        self.flush();
        std::mem::take(&mut self.bytes)
    }

    /// The time stamp counter, or 0 without a clock.
    pub fn now(&self) -> u64 {
        self.timer.as_ref().map_or(0, Timer::now)
    }

    /// Time passes.
    pub fn advance(&mut self, ticks: u64) {
        let until = self.now() + ticks;
        while let Some(mtc) = self.timer.as_mut().and_then(|timer| timer.run_until(until)) {
            self.packet(mtc);
        }
    }

    /// Time passes with the trace unit stopped, which then says what time it is.
    pub fn sleep(&mut self, ticks: u64) {
        self.flush();
        self.timer.iter_mut().for_each(|timer| timer.skip(ticks));
        self.stamp();
    }

    /// The core changes its frequency.
    pub fn set_ratio(&mut self, ratio: u8) {
        self.packet(Packet::Cbr(ratio));
        self.timer.iter_mut().for_each(|timer| timer.ratio = ratio);
    }

    /// The instruction at `ip` is about to run, so a PSB can be written if one is due.
    #[inline]
    pub fn reach(&mut self, ip: u64) {
        if self.since_psb >= self.options.psb_period {
            self.synchronize(ip);
        }
    }

    /// Writes a PSB and the state that follows it. `ip` is ignored while tracing is off.
    pub fn synchronize(&mut self, ip: u64) {
        self.flush();
        (self.since_psb, self.last_ip) = (0, 0);
        self.returns.clear();
        self.write(Packet::Psb);
        self.stamp();
        if let Some(ratio) = self.timer.as_ref().map(|timer| timer.ratio) {
            self.write(Packet::Cbr(ratio));
        }
        if self.enabled {
            self.write(self.execution_mode());
            self.write(Packet::ModeTsx {
                in_transaction: self.in_transaction,
                aborted: false,
            });
            self.address(Packet::Fup, ip);
        }
        self.write(Packet::PsbEnd);
    }

    /// Tracing starts at `ip`.
    pub fn enable(&mut self, ip: u64) {
        self.packet(self.execution_mode());
        self.address(Packet::TipEnable, ip);
        self.enabled = true;
    }

    /// A conditional branch.
    #[inline]
    pub fn conditional(&mut self, taken: bool) {
        let (bits, len) = (
            self.outcomes.bits() << 1 | u64::from(taken),
            self.outcomes.len() + 1,
        );
        self.outcomes = Tnt::new(bits, len).expect("a full packet is written at once");
        if len
            == if self.options.long_tnt {
                Tnt::LONG
            } else {
                Tnt::SHORT
            }
        {
            self.flush();
        }
    }

    /// A near call, other than a direct one to the next instruction. If it is indirect,
    /// [`indirect`](Self::indirect) must follow.
    #[inline]
    pub fn call(&mut self, returns_to: u64) {
        self.returns.truncate(RETURN_STACK - 1);
        self.returns.push_front(returns_to);
    }

    /// An indirect near jump or call.
    pub fn indirect(&mut self, target: u64) {
        if self.options.defer_tips && !self.outcomes.is_empty() {
            self.deferred.push(target);
        } else {
            self.far(Some(target));
        }
    }

    /// A near return.
    #[inline]
    pub fn near_return(&mut self, target: u64) {
        if self.returns.pop_front() == Some(target) && self.options.compress_returns {
            self.conditional(true);
        } else {
            self.far(Some(target));
        }
    }

    /// A far transfer, such as a system call. Without a target it leaves what is traced.
    pub fn far(&mut self, target: Option<u64>) {
        self.flush();
        self.count_cycles();
        self.arrive(target);
    }

    /// An interrupt or a fault, before the instruction at `ip` has run.
    pub fn interrupt(&mut self, ip: u64, target: Option<u64>) {
        self.flush();
        self.count_cycles();
        self.address(Packet::Fup, ip);
        self.arrive(target);
    }

    /// The mode in which the next far transfer arrives. `interrupts` is only for event trace.
    pub fn set_mode(&mut self, is_64_bit: bool, interrupts: bool) {
        (self.is_64_bit, self.interrupts) = (is_64_bit, interrupts);
        if self.enabled {
            self.packet(self.execution_mode());
        }
    }

    /// With event trace, the instruction at `ip` sets or clears the interrupt flag.
    pub fn set_interrupts(&mut self, ip: u64, interrupts: bool) {
        self.interrupts = interrupts;
        self.packet_at(self.execution_mode(), ip);
    }

    /// The instruction at `ip` begins a transaction, or commits it.
    pub fn transaction(&mut self, ip: u64, begins: bool) {
        self.in_transaction = begins;
        self.packet_at(
            Packet::ModeTsx {
                in_transaction: begins,
                aborted: false,
            },
            ip,
        );
    }

    /// The transaction aborts before the instruction at `ip`.
    pub fn abort(&mut self, ip: u64, fallback: u64) {
        self.in_transaction = false;
        self.packet_at(
            Packet::ModeTsx {
                in_transaction: false,
                aborted: true,
            },
            ip,
        );
        self.arrive(Some(fallback));
    }

    /// Packets were dropped, and now tracing goes on at `ip`.
    pub fn overflow(&mut self, ip: u64) {
        self.packet(Packet::Overflow);
        self.returns.clear();
        self.enabled = true;
        self.write(Packet::Fup(Ip::whole(ip)));
        self.last_ip = ip;
    }

    /// Any packet without an address, after those that are waiting.
    pub fn packet(&mut self, packet: Packet) {
        self.flush();
        self.count_cycles();
        self.write(packet);
    }

    /// The same, and then the FUP that belongs to it.
    pub fn packet_at(&mut self, packet: Packet, ip: u64) {
        self.packet(packet);
        self.address(Packet::Fup, ip);
    }

    fn arrive(&mut self, target: Option<u64>) {
        match target {
            Some(target) => self.address(Packet::Tip, target),
            None => self.write(Packet::TipDisable(Ip::SUPPRESSED)),
        }
        self.enabled = target.is_some();
    }

    fn execution_mode(&self) -> Packet {
        let (long, interrupts) = (self.is_64_bit, self.interrupts);
        Packet::ModeExec {
            long,
            default_32: !long,
            interrupts,
        }
    }

    fn flush(&mut self) {
        let outcomes = std::mem::take(&mut self.outcomes);
        if !outcomes.is_empty() {
            self.count_cycles();
            self.write(Packet::Tnt(outcomes));
            for target in std::mem::take(&mut self.deferred) {
                self.address(Packet::Tip, target);
            }
        }
    }

    fn stamp(&mut self) {
        for packet in self
            .timer
            .as_ref()
            .map(Timer::stamp)
            .into_iter()
            .flatten()
            .flatten()
        {
            self.write(packet);
        }
    }

    fn count_cycles(&mut self) {
        if let Some(cycles) = self.timer.as_mut().and_then(Timer::cycles) {
            self.write(cycles);
        }
    }

    fn address(&mut self, packet: fn(Ip) -> Packet, address: u64) {
        self.write(packet(Ip::compress(address, self.last_ip)));
        self.last_ip = address;
    }

    fn write(&mut self, packet: Packet) {
        let before = self.bytes.len();
        packet.write(&mut self.bytes);
        self.since_psb += self.bytes.len() - before;
    }
}
