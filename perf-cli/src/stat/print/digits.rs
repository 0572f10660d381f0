//! Large numbers as the user's locale writes them.

use std::ffi::CStr;

pub struct Digits {
    thousands: String,
    point: String,
}

impl Default for Digits {
    fn default() -> Self {
        Self {
            thousands: String::new(),
            point: ".".into(),
        }
    }
}

impl Digits {
    pub fn of_locale() -> Self {
        // SAFETY: an empty name stands for the environment's locale. Its texts end in NULs, and
        // are copied before it is freed.
        unsafe {
            let locale = libc::newlocale(libc::LC_NUMERIC_MASK, c"".as_ptr(), std::ptr::null_mut());
            if locale.is_null() {
                return Self::default();
            }
            let text = |item| {
                CStr::from_ptr(libc::nl_langinfo_l(item, locale))
                    .to_string_lossy()
                    .into_owned()
            };
            let digits = Self {
                thousands: text(libc::THOUSEP),
                point: text(libc::RADIXCHAR),
            };
            libc::freelocale(locale);
            digits
        }
    }

    /// Rewrites a plain decimal number.
    pub fn group(&self, number: &str) -> String {
        let whole = number.bytes().take_while(u8::is_ascii_digit).count();
        let mut text = number.replace('.', &self.point);
        for at in (1..whole).rev().skip(2).step_by(3) {
            text.insert_str(at, &self.thousands);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_counted_from_the_point() {
        let german = Digits {
            thousands: ".".into(),
            point: ",".into(),
        };
        let grouped =
            ["999", "1000", "123456.78", "1234567", "<not counted>"].map(|it| german.group(it));
        assert_eq!(
            grouped,
            ["999", "1.000", "123.456,78", "1.234.567", "<not counted>"]
        );
    }
}
