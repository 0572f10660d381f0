//! The ABI's codes for built-in types, operators and common parts of `std`.

use super::tree::LiteralForm::{self, Bool, Cast, Float, Null, Suffix, Void};

/// The built-in type with this one-letter code.
pub(super) fn builtin(code: u8) -> Option<(&'static str, LiteralForm)> {
    Some(match code {
        b'v' => ("void", Void),
        b'w' => ("wchar_t", Cast),
        b'b' => ("bool", Bool),
        b'c' => ("char", Cast),
        b'a' => ("signed char", Cast),
        b'h' => ("unsigned char", Cast),
        b's' => ("short", Cast),
        b't' => ("unsigned short", Cast),
        b'i' => ("int", Suffix("")),
        b'j' => ("unsigned int", Suffix("u")),
        b'l' => ("long", Suffix("l")),
        b'm' => ("unsigned long", Suffix("ul")),
        b'x' => ("long long", Suffix("ll")),
        b'y' => ("unsigned long long", Suffix("ull")),
        b'n' => ("__int128", Cast),
        b'o' => ("unsigned __int128", Cast),
        b'f' => ("float", Float),
        b'd' => ("double", Float),
        b'e' => ("long double", Float),
        b'g' => ("__float128", Float),
        b'z' => ("...", Cast),
        _ => return None,
    })
}

/// The built-in type whose code is `D` and this letter.
pub(super) fn extended_builtin(code: u8) -> Option<(&'static str, LiteralForm)> {
    Some(match code {
        b'd' => ("decimal64", Cast),
        b'e' => ("decimal128", Cast),
        b'f' => ("decimal32", Cast),
        b'h' => ("half", Float),
        b'i' => ("char32_t", Cast),
        b's' => ("char16_t", Cast),
        b'u' => ("char8_t", Cast),
        b'n' => ("decltype(nullptr)", Null),
        _ => return None,
    })
}

/// A class of `std` with a code of its own.
pub(super) struct Abbreviation {
    pub short: &'static str,
    /// The spelling before a constructor or destructor.
    pub long: &'static str,
    pub constructor: &'static str,
}

/// The class whose code is `S` and this letter.
pub(super) fn abbreviation(code: u8) -> Option<Abbreviation> {
    let (short, long, constructor) = match code {
        b'a' => ("std::allocator", "std::allocator", "allocator"),
        b'b' => ("std::basic_string", "std::basic_string", "basic_string"),
        b's' => (
            "std::string",
            "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
            "basic_string",
        ),
        b'i' => (
            "std::istream",
            "std::basic_istream<char, std::char_traits<char> >",
            "basic_istream",
        ),
        b'o' => (
            "std::ostream",
            "std::basic_ostream<char, std::char_traits<char> >",
            "basic_ostream",
        ),
        b'd' => (
            "std::iostream",
            "std::basic_iostream<char, std::char_traits<char> >",
            "basic_iostream",
        ),
        _ => return None,
    };
    Some(Abbreviation {
        short,
        long,
        constructor,
    })
}

/// What follows an operator's code in an expression, and where the operator is written.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Alone,
    Prefix,
    /// A prefix whose operand is never in parentheses.
    Global,
    /// A keyword whose operand is always in parentheses.
    OfExpression,
    OfType,
    /// `++` or `--`, before or after the operand.
    Step,
    Infix,
    Member,
    Call,
    Subscript,
    Conditional,
    NamedCast,
    New,
}

/// The operator with this two-letter code, as it is written in an expression.
pub(super) fn operator(code: [u8; 2]) -> Option<(&'static str, Syntax)> {
    use Syntax::*;
    Some(match &code {
        b"nw" => ("new", New),
        b"na" => ("new[]", New),
        b"dl" => ("delete ", Prefix),
        b"da" => ("delete[] ", Prefix),
        b"aw" => ("co_await ", Prefix),
        b"ps" => ("+", Prefix),
        b"ng" => ("-", Prefix),
        b"ad" => ("&", Prefix),
        b"de" => ("*", Prefix),
        b"co" => ("~", Prefix),
        b"nt" => ("!", Prefix),
        b"pl" => ("+", Infix),
        b"mi" => ("-", Infix),
        b"ml" => ("*", Infix),
        b"dv" => ("/", Infix),
        b"rm" => ("%", Infix),
        b"an" => ("&", Infix),
        b"or" => ("|", Infix),
        b"eo" => ("^", Infix),
        b"aS" => ("=", Infix),
        b"pL" => ("+=", Infix),
        b"mI" => ("-=", Infix),
        b"mL" => ("*=", Infix),
        b"dV" => ("/=", Infix),
        b"rM" => ("%=", Infix),
        b"aN" => ("&=", Infix),
        b"oR" => ("|=", Infix),
        b"eO" => ("^=", Infix),
        b"ls" => ("<<", Infix),
        b"rs" => (">>", Infix),
        b"lS" => ("<<=", Infix),
        b"rS" => (">>=", Infix),
        b"eq" => ("==", Infix),
        b"ne" => ("!=", Infix),
        b"lt" => ("<", Infix),
        b"gt" => (">", Infix),
        b"le" => ("<=", Infix),
        b"ge" => (">=", Infix),
        b"ss" => ("<=>", Infix),
        b"aa" => ("&&", Infix),
        b"oo" => ("||", Infix),
        b"cm" => (",", Infix),
        b"pm" => ("->*", Infix),
        b"ds" => (".*", Infix),
        b"pp" => ("++", Step),
        b"mm" => ("--", Step),
        b"pt" => ("->", Member),
        b"dt" => (".", Member),
        b"cl" => ("()", Call),
        b"ix" => ("[]", Subscript),
        b"qu" => ("?", Conditional),
        b"dc" => ("dynamic_cast", NamedCast),
        b"sc" => ("static_cast", NamedCast),
        b"cc" => ("const_cast", NamedCast),
        b"rc" => ("reinterpret_cast", NamedCast),
        b"st" => ("sizeof ", OfType),
        b"sz" => ("sizeof ", Prefix),
        // The ABI gives `at` a type, but the GNU runtime reads an expression.
        b"at" | b"az" => ("alignof ", Prefix),
        b"nx" => ("noexcept", OfExpression),
        b"tw" => ("throw ", Prefix),
        b"tr" => ("throw", Alone),
        b"gs" => ("::", Global),
        _ => return None,
    })
}

/// What follows `operator` in a name.
pub(super) fn operator_name(code: [u8; 2]) -> Option<&'static str> {
    // No function has the first two names. That the GNU runtime accepts them decides where it
    // gives up on a scope in the old dialect, and so what it prints for the rest.
    match &code {
        b"fl" | b"fr" | b"fL" | b"fR" => Some("..."),
        b"sZ" | b"sP" => Some("sizeof..."),
        _ => operator(code).map(|(symbol, _)| symbol),
    }
}
