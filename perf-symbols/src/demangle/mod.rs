//! Readable names from the names that compilers give to symbols.

mod itanium;
mod java;
mod ocaml;
mod rust;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use itanium::Extent;

/// How much of a mangled name to spell out.
#[non_exhaustive]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Demangle {
    /// Leave names as they are.
    Off,
    /// Print C++ functions with their parameters, as perf 6.12 and 7.3 do.
    #[default]
    Full,
    /// Leave out a C++ function's parameters and return type, and marks such as `.cold`, as
    /// perf 6.1 does without `-v`.
    NoParameters,
}

/// The readable form of a Rust, C++, OCaml or Java symbol's name, as perf prints it.
///
/// Any other name comes back unchanged. So does a C++ name that is longer than 1,024 bytes (as in
/// perf), nests more than 256 deep or would spell out to more than 1 MiB.
///
/// ```
/// use perf_symbols::{Demangle, demangle};
///
/// let name = b"_ZNK3geo5Point4normEv";
/// assert_eq!(*demangle(name, Demangle::Full), *b"geo::Point::norm() const");
/// assert_eq!(*demangle(name, Demangle::NoParameters), *b"geo::Point::norm");
/// assert_eq!(*demangle(b"main", Demangle::Full), *b"main");
/// ```
pub fn demangle(name: &[u8], style: Demangle) -> Cow<'_, [u8]> {
    let extent = match style {
        Demangle::Off => return Cow::Borrowed(name),
        Demangle::Full => Extent::Signature,
        Demangle::NoParameters => Extent::NameOnly,
    };
    // Rust goes first because its legacy names are valid C++ names too.
    rust::demangle(name, style)
        .or_else(|| itanium::demangle(name, extent))
        .or_else(|| ocaml::demangle(name))
        .or_else(|| java::demangle(name))
        .map_or(Cow::Borrowed(name), Cow::Owned)
}
