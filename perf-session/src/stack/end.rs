//! How a stack ended.

use crate::ImageId;

/// Why a stack has no more frames than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum StackEnd {
    /// Its last frame is the thread's first function.
    Root,
    /// The kernel or the CPU made the chain, and does not say why it stopped:
    /// see [`Resolver::examine`](crate::Resolver::examine).
    Recorded,
    /// The sample has no call chain.
    NoChain,
    /// It reached the limit of the reader, of the kernel or of the CPU's branch records.
    DepthLimit,
    /// The next frame is beyond the part of the stack that the recorder asked for.
    DumpTooSmall,
    /// The kernel could not copy the next frame, or the sample lacks a register that leads to it.
    NoDump,
    /// The last frame is in a file that was not found.
    MissingBinary(ImageId),
    /// The last frame is in code that has neither unwind information nor a frame pointer.
    NoUnwindInfo(ImageId),
    /// The unwind information for the last frame is damaged, or leads nowhere.
    BadUnwindInfo(ImageId),
    /// The kernel followed frame pointers into code that keeps none.
    NoFramePointers(ImageId),
    /// Nothing is known to be mapped at the last frame.
    Unmapped,
    /// The stacks of the recorded machine's architecture cannot be unwound.
    UnknownArchitecture,
}

impl StackEnd {
    /// Whether frames are known to be missing.
    pub fn is_cut(self) -> bool {
        !matches!(self, Self::Root | Self::Recorded | Self::NoChain)
    }

    /// The image that is to blame.
    pub fn image(self) -> Option<ImageId> {
        match self {
            Self::MissingBinary(image)
            | Self::NoUnwindInfo(image)
            | Self::BadUnwindInfo(image)
            | Self::NoFramePointers(image) => Some(image),
            _ => None,
        }
    }
}
