//! What can be asked of a sample.

use crate::cell::Shape;

const FRAME: &[(&str, Shape)] = &[
    ("ip", Shape::UInt64),
    ("symbol", Shape::Name),
    ("offset", Shape::UInt64),
    ("dso", Shape::Name),
    ("inlined", Shape::Bool),
    ("file", Shape::Name),
    ("line", Shape::Int32),
];

const BRANCH: &[(&str, Shape)] = &[
    ("from_ip", Shape::UInt64),
    ("from_symbol", Shape::Name),
    ("to_ip", Shape::UInt64),
    ("to_symbol", Shape::Name),
    ("mispredicted", Shape::Bool),
    ("cycles", Shape::Int32),
];

/// Gives the list of the columns that any sample has to a macro: they are also `Sample`'s attributes.
macro_rules! with_columns {
    ($user:ident) => {
        $user! {
            /// The name of the event.
            event Event Shape::Name,
            /// The time in nanoseconds.
            time Time Shape::Int64,
            /// The CPU.
            cpu Cpu Shape::Int32,
            /// The process, or -1.
            pid Pid Shape::Int32,
            /// The thread, or -1.
            tid Tid Shape::Int32,
            /// The name that the thread had at the time.
            comm Comm Shape::Name,
            /// How many events the sample stands for.
            period Period Shape::UInt64,
            /// Whose code was running: `user`, `kernel`, `hypervisor`, `guest_user` or `guest_kernel`.
            mode Mode Shape::Name,
            /// The address of the instruction.
            ip Ip Shape::UInt64,
            /// The function there.
            symbol Symbol Shape::Name,
            /// The distance from the start of that function.
            offset Offset Shape::UInt64,
            /// The binary there.
            dso Dso Shape::Name,
            /// The source file, if the recording was opened with `lines=True`.
            file File Shape::Name,
            /// The line in that file.
            line Line Shape::Int32,
            /// The data address, or the target of a traced branch.
            addr Addr Shape::UInt64,
            /// The physical data address.
            phys_addr PhysAddr Shape::UInt64,
            /// The cost of the event, usually in cycles.
            weight Weight Shape::UInt64,
            /// Where data came from: the bits of `union perf_mem_data_src`.
            data_src DataSrc Shape::UInt64,
            /// The stack as `Frame`s, innermost first.
            callchain Callchain Shape::Rows("Frame", FRAME),
            /// The CPU's last branches as `Branch`es, newest first.
            branches Branches Shape::Rows("Branch", BRANCH),
            /// The payload as it was recorded.
            raw Raw Shape::Bytes,
        }
    };
}
pub(crate) use with_columns;

macro_rules! define {
    ($($(#[$doc:meta])* $name:ident $variant:ident $shape:expr,)*) => {
        /// A column that any sample has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Common {
            $($(#[$doc])* $variant,)*
        }

        impl Common {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($name),)*
                }
            }

            pub fn shape(self) -> Shape {
                match self {
                    $(Self::$variant => $shape,)*
                }
            }
        }
    };
}
with_columns!(define);

impl Common {
    /// Those of a table for which none are named.
    pub const USUAL: &[Self] = &[
        Self::Event,
        Self::Time,
        Self::Cpu,
        Self::Pid,
        Self::Tid,
        Self::Comm,
        Self::Period,
        Self::Ip,
        Self::Symbol,
        Self::Dso,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name() == name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    Common(Common),
    /// The field of this name, in the tracepoints that have one.
    Field(String),
}
