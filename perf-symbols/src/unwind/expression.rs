//! The DWARF expressions of PLTs, signal frames, realigned stacks and hand-written assembly.

use gimli::{
    Encoding, EndianSlice, Evaluation, EvaluationResult, EvaluationStorage, Format, Piece,
    RunTimeEndian, Value,
};

use super::{Registers, StackCopy, Stuck};

/// Real expressions have a dozen operations, and no loops.
const MAX_OPERATIONS: u32 = 256;

type Code<'a> = EndianSlice<'a, RunTimeEndian>;

/// Keeps an evaluation off the heap.
struct Fixed;

impl<'a> EvaluationStorage<Code<'a>> for Fixed {
    type Stack = [Value; 64];
    type ExpressionStack = [(Code<'a>, Code<'a>); 0];
    type Result = [Piece<Code<'a>>; 1];
}

/// The value of an expression that starts with `initial` on its stack.
#[inline(never)]
pub(super) fn evaluate(
    code: &[u8],
    initial: Option<u64>,
    registers: &Registers,
    stack: &StackCopy<'_>,
) -> Result<u64, Stuck> {
    let architecture = registers.architecture;
    let encoding = Encoding {
        address_size: architecture.abi().word,
        format: Format::Dwarf32,
        version: 4,
    };
    let code = Code::new(code, super::cfi::byte_order(stack.is_big_endian));
    let mut evaluation = Evaluation::<_, Fixed>::new_in(code, encoding);
    evaluation.set_max_iterations(MAX_OPERATIONS);
    if let Some(value) = initial {
        evaluation.set_initial_value(value);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| Stuck::Invalid)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresRegister { register, .. } => {
                let slot = architecture.slot(register.0).ok_or(Stuck::Register)?;
                evaluation.resume_with_register(Value::Generic(registers.get(slot)?))
            }
            EvaluationResult::RequiresMemory {
                address,
                size: size @ ..=8,
                ..
            } => evaluation.resume_with_memory(Value::Generic(stack.read(address, size)?)),
            _ => return Err(Stuck::Invalid),
        };
    }
    let value = evaluation.value_result().ok_or(Stuck::Invalid)?;
    value
        .to_u64(registers.wrap(u64::MAX))
        .map_err(|_| Stuck::Invalid)
}
