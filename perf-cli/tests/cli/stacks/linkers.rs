//! Programs for x86-64 from each linker.

use std::os::unix::ffi::OsStrExt;

use perf_symbols::unwind::{Architecture, Registers, StackCopy};
use perf_symbols::{Loader, LoaderOptions, Mapper};

use super::crash::functions;
use crate::{SYMBOLS, ferf, stage};

#[test]
fn a_stack_goes_on_through_a_library_without_tables() {
    let stage = stage(&["unwound-mold.data"]);
    let run = ferf(
        &stage,
        &format!("script -i unwound-mold.data -F ip,sym {SYMBOLS}"),
    );
    let mut stacks: Vec<_> = run.text().split_terminator("\n\n").map(functions).collect();
    assert!(stacks.contains(&"fold_block checksum_crc32 main _start".into()));
    stacks.retain(|stack| !stack.ends_with(" main _start"));
    assert_eq!(stacks, [""; 0]);
}

/// Each offset is an instruction in `objdump -dFj .plt`, with the words that are pushed by then.
#[test]
fn stubs_that_no_table_describes_are_unwound_at_every_instruction() {
    const STACK_POINTER: u16 = 7;
    let lld = [(0x410, 0), (0x416, 0), (0x41b, 1), (0x400, 1), (0x406, 2)];
    let mold = [
        (0x3c0, 0),
        (0x3c4, 0),
        (0x3ca, 0),
        (0x3a0, 0),
        (0x3a4, 0),
        (0x3a6, 1),
        (0x3ac, 2),
    ];
    let words = [100_u64, 101, 102].map(u64::to_le_bytes);
    for (linker, steps) in [("lld", &lld[..]), ("mold", &mold)] {
        let path = testdata::root().join(format!("symfs/srv/bin/by-{linker}"));
        let loader = Loader::new(LoaderOptions::default());
        let table = loader.unwind_table(path.as_os_str().as_bytes(), None, &Mapper::default());
        let table = table.unwrap();
        for &(offset, pushed) in steps {
            let mut registers = Registers::new(Architecture::X86_64, offset);
            registers.set(STACK_POINTER, 0x8000);
            let stack = StackCopy::new(0x8000, words.as_flattened(), false);
            table
                .rule(offset, true)
                .unwrap()
                .apply(&mut registers, &stack)
                .unwrap();
            let caller = (registers.pc(), registers.sp());
            assert_eq!(
                caller,
                (100 + pushed, Some(0x8008 + 8 * pushed)),
                "{linker} {offset:#x}"
            );
        }
    }
}
