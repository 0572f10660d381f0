//! What a box says, and its colour.

use std::fmt::{self, Display, Write};

use perf_analysis::stacks::{self, Function, Tables};
use perf_session::StackEnd;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    User,
    Inlined,
    Kernel,
    Jit,
    Unnamed,
    OffCpu,
    Cut,
    Thread,
}

#[derive(Clone, Copy)]
pub(super) struct Colour(pub [u8; 3]);

/// A function that only ever waited.
pub(super) const WAITING: Colour = Colour([186, 212, 242]);
/// The ends and the middle of the scale of differences.
pub(super) const MORE: Colour = Colour([255, 105, 105]);
pub(super) const LESS: Colour = Colour([105, 130, 255]);
pub(super) const SAME: Colour = Colour([226, 226, 222]);

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::User,
        Self::Inlined,
        Self::Kernel,
        Self::Jit,
        Self::Unnamed,
        Self::OffCpu,
        Self::Cut,
        Self::Thread,
    ];

    /// Its name for the script, its words for the reader, and the ends of its range of colours.
    pub fn traits(self) -> (&'static str, &'static str, [[u8; 3]; 2]) {
        match self {
            Self::User => ("user", "program", [[246, 160, 98], [250, 208, 112]]),
            Self::Inlined => ("inlined", "inlined", [[251, 226, 190], [252, 238, 196]]),
            Self::Kernel => ("kernel", "kernel", [[184, 170, 234], [204, 190, 242]]),
            Self::Jit => ("jit", "JIT", [[132, 204, 140], [184, 222, 132]]),
            Self::Unnamed => ("unnamed", "no symbol", [[214, 198, 182]; 2]),
            Self::OffCpu => ("off", "off CPU", [[127, 176, 230]; 2]),
            Self::Cut => ("cut", "stack cut short", [[244, 128, 134]; 2]),
            Self::Thread => ("thread", "thread", [[214, 218, 224]; 2]),
        }
    }

    /// `shade` chooses within the range.
    pub fn colour(self, shade: u8) -> Colour {
        let ([from, to], shade) = (self.traits().2, u32::from(shade));
        let mix = |at: usize| u32::from(from[at]) * (255 - shade) + u32::from(to[at]) * shade;
        Colour([0, 1, 2].map(|at| (mix(at) / 255) as u8))
    }
}

/// Boxes are merged and ordered by this, which means the same in any recording.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Label {
    pub name: String,
    pub binary: String,
    pub kind: Kind,
}

impl Label {
    pub fn abridged(&self) -> String {
        printable(&crate::abridged(self.name.as_bytes()))
    }

    pub fn new(name: &[u8], kind: Kind) -> Self {
        Self {
            name: printable(name),
            binary: String::new(),
            kind,
        }
    }

    pub fn of_function(tables: &Tables, function: &Function) -> Self {
        let kind = match function.kind {
            // The name of its file has the id of the process.
            stacks::Kind::Jit => {
                return Self::new(function.name.as_deref().unwrap_or(b"[JIT]"), Kind::Jit);
            }
            stacks::Kind::Kernel => Kind::Kernel,
            _ if function.name.is_none() => Kind::Unnamed,
            _ if function.inlined => Kind::Inlined,
            _ => Kind::User,
        };
        let binary = tables.binary_of(function).map(|it| printable(&it.name));
        Self {
            binary: binary.unwrap_or_default(),
            ..Self::new(&tables.label(function), kind)
        }
    }

    /// The box that stands for the callers that a stack lacks.
    pub fn of_cut(end: StackEnd) -> Self {
        let reason = match end {
            StackEnd::DepthLimit => "too deep",
            StackEnd::DumpTooSmall => "too little stack was copied",
            StackEnd::NoDump => "the stack could not be copied",
            StackEnd::MissingBinary(_) => "a binary is missing",
            StackEnd::NoUnwindInfo(_) => "no unwind information",
            StackEnd::BadUnwindInfo(_) => "bad unwind information",
            StackEnd::NoFramePointers(_) => "no frame pointers",
            StackEnd::Unmapped => "an unmapped address",
            _ => "cannot unwind",
        };
        Self::new(format!("[cut: {reason}]").as_bytes(), Kind::Cut)
    }

    /// A name has the same shade in every graph.
    pub fn colour(&self) -> Colour {
        let stir = |hash: u8, byte: u8| (hash ^ byte).wrapping_mul(167).rotate_left(3);
        self.kind.colour(self.name.bytes().fold(0, stir))
    }
}

impl Display for Colour {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(out, "#{red:02x}{green:02x}{blue:02x}")
    }
}

pub(super) fn printable(bytes: &[u8]) -> String {
    crate::printable(bytes).into()
}

/// Printable text as the content of an element.
pub(super) struct Xml<'a>(pub &'a str);

impl Display for Xml<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '&' => out.write_str("&amp;"),
            _ => out.write_char(letter),
        })
    }
}
