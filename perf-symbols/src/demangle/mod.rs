//! Readable names from the names that compilers give to symbols.

use std::borrow::Cow;

/// How much of a mangled name to spell out.
#[non_exhaustive]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Demangle {
    /// Leave names as they are.
    Off,
    /// Print C++ functions with their parameters.
    #[default]
    Full,
    /// Print C++ functions without parameters or return type.
    NoParameters,
}

/// The readable form of a symbol's name, or the name itself if it is not mangled.
pub fn demangle(name: &[u8], style: Demangle) -> Cow<'_, [u8]> {
    let text = match style {
        Demangle::Off => None,
        _ => rust(name).or_else(|| cxx(name, style)),
    };
    text.map_or(Cow::Borrowed(name), |text| Cow::Owned(text.into_bytes()))
}

fn rust(name: &[u8]) -> Option<String> {
    let name = rustc_demangle::try_demangle(str::from_utf8(name).ok()?).ok()?;
    Some(format!("{name:#}"))
}

fn cxx(name: &[u8], style: Demangle) -> Option<String> {
    let mut options = cpp_demangle::DemangleOptions::new();
    if style == Demangle::NoParameters {
        options = options.no_params().no_return_type();
    }
    let symbol = cpp_demangle::Symbol::new(name.starts_with(b"_Z").then_some(name)?).ok()?;
    symbol.demangle_with_options(&options).ok()
}
