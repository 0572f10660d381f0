//! C's binary operators.

use crate::abi::Integer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

use Operator::*;

impl Operator {
    pub fn named(mark: &str) -> Option<Self> {
        Some(match mark {
            "*" => Multiply,
            "/" => Divide,
            "%" => Remainder,
            "+" => Add,
            "-" => Subtract,
            "<<" => ShiftLeft,
            ">>" => ShiftRight,
            "<" => Less,
            "<=" => AtMost,
            ">" => Greater,
            ">=" => AtLeast,
            "==" => Equal,
            "!=" => Unequal,
            "&" => BitAnd,
            "^" => BitXor,
            "|" => BitOr,
            "&&" => And,
            "||" => Or,
            _ => return None,
        })
    }

    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        match self {
            Multiply | Divide | Remainder => 10,
            Add | Subtract => 9,
            ShiftLeft | ShiftRight => 8,
            Less | AtMost | Greater | AtLeast => 7,
            Equal | Unequal => 6,
            BitAnd => 5,
            BitXor => 4,
            BitOr => 3,
            And => 2,
            Or => 1,
        }
    }

    /// Whether the result is 0 or 1.
    pub fn is_test(self) -> bool {
        matches!(
            self,
            Less | AtMost | Greater | AtLeast | Equal | Unequal | And | Or
        )
    }

    /// The result for operands of this type. Where C leaves it undefined, nothing traps:
    /// a division by zero gives 0, and a shift goes by the low bits of its count, as on x86.
    #[inline]
    pub fn apply(self, integer: Integer, left: u64, right: u64) -> u64 {
        let (signed_left, signed_right) = (left.cast_signed(), right.cast_signed());
        let count = right as u32 & (8 * integer.size as u32 - 1);
        let order = || match integer.signed {
            true => signed_left.cmp(&signed_right),
            false => left.cmp(&right),
        };
        integer.wrap(match (self, integer.signed) {
            (Multiply, _) => left.wrapping_mul(right),
            (Divide | Remainder, _) if right == 0 => 0,
            (Divide, true) => signed_left.wrapping_div(signed_right).cast_unsigned(),
            (Divide, false) => left / right,
            (Remainder, true) => signed_left.wrapping_rem(signed_right).cast_unsigned(),
            (Remainder, false) => left % right,
            (Add, _) => left.wrapping_add(right),
            (Subtract, _) => left.wrapping_sub(right),
            (ShiftLeft, _) => left.wrapping_shl(count),
            (ShiftRight, true) => signed_left.wrapping_shr(count).cast_unsigned(),
            (ShiftRight, false) => left.wrapping_shr(count),
            (Less, _) => order().is_lt().into(),
            (AtMost, _) => order().is_le().into(),
            (Greater, _) => order().is_gt().into(),
            (AtLeast, _) => order().is_ge().into(),
            (Equal, _) => (left == right).into(),
            (Unequal, _) => (left != right).into(),
            (BitAnd, _) => left & right,
            (BitXor, _) => left ^ right,
            (BitOr, _) => left | right,
            (And, _) => (left != 0 && right != 0).into(),
            (Or, _) => (left != 0 || right != 0).into(),
        })
    }
}
