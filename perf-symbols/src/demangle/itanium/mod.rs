//! C++ names, mangled by the Itanium ABI and spelled as the GNU runtime spells them.
//!
//! perf prints what `__cxa_demangle` of libstdc++ returns. Its text is kept to the byte, odd
//! spacing included, and a name that it refuses is refused here too.

mod parse;
mod print;
mod tree;
mod vocabulary;

/// The GNU runtime refuses longer names, so perf shows them mangled.
const MAX_NAME_LEN: usize = 1024;

/// Which demangler to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// That of libstdc++ 14, which prints all of a name.
    Signature,
    /// That of binutils 2.40, told to stop after the name of the outermost function. It predates
    /// the manglings of constraints, constrained friends and explicit `this`.
    NameOnly,
}

pub(super) fn demangle(name: &[u8], extent: Extent) -> Option<Vec<u8>> {
    if name.len() > MAX_NAME_LEN || !(name.starts_with(b"_Z") || name.starts_with(b"_GLOBAL_")) {
        return None;
    }
    let (tree, root) = parse::parse(name, extent)?;
    print::print(&tree, root, extent, name.len())
}
