//! Names in procedure linkage tables.

use object::elf;
use perf_symbols::Dialect;

use crate::image::*;
use crate::{load, names};

const PLT: u64 = 0x2000;
const JUMP_SLOT: u64 = 7;
const IRELATIVE: u64 = 37;

/// A file with a `.plt` that calls `puts`, then `run(int)`.
fn calling_two(image: Image, size: usize, entry_size: u64) -> Image {
    let name = if entry_size == 4 {
        ".rel.plt"
    } else {
        ".rela.plt"
    };
    image
        .code(".plt", PLT, size)
        .entry_size(entry_size)
        .dynsym(&[
            ("puts", 0, 0, GLOBAL),
            ("_Z3runi", 0, 0, GLOBAL),
            ("main", TEXT, 0, GLOBAL),
        ])
        .relocations(
            name,
            &[(0x9000, 1, JUMP_SLOT, 0), (0x9008, 2, JUMP_SLOT, 0)],
        )
}

fn stubs(image: Image, dialect: Dialect) -> String {
    let binary = load(&image.build(), dialect).unwrap();
    let stubs = binary.symbols().iter().filter(|symbol| symbol.start >= PLT);
    let describe = |symbol: perf_symbols::Symbol<'_>| {
        let name = symbol.name(Default::default());
        let (start, end) = (symbol.start - PLT, symbol.end - PLT);
        format!("{start}-{end} {}", name.escape_ascii())
    };
    stubs.map(describe).collect::<Vec<_>>().join(", ")
}

/// perf knows only the first layout of each machine, and misnames the slots of the others.
#[test]
fn each_layout_is_recognised() {
    let layouts = [
        (elf::EM_X86_64, 16, 16, 16),
        (elf::EM_X86_64, 0, 32, 16),
        (elf::EM_386, 4, 16, 16),
        (elf::EM_ARM, 4, 20, 12),
        (elf::EM_ARM, 4, 32, 16),
        (elf::EM_AARCH64, 0, 32, 16),
        (elf::EM_AARCH64, 0, 32, 24),
        (elf::EM_RISCV, 16, 32, 16),
        (elf::EM_S390, 32, 32, 32),
    ];
    for (machine, entry_size, header, slot) in layouts {
        let (second, end) = (header + slot, header + 2 * slot);
        let image = Image::new(machine, entry_size != 4, machine == elf::EM_S390);
        assert_eq!(
            stubs(calling_two(image, end, entry_size), Dialect::V7_3),
            format!("0-{header} .plt, {header}-{second} puts@plt, {second}-{end} run(int)@plt"),
        );
    }
}

#[test]
fn slots_that_fill_the_table_leave_no_header() {
    let image = calling_two(Image::x86_64(), 32, 16);
    assert_eq!(
        stubs(image, Dialect::V7_3),
        "0-16 puts@plt, 16-32 run(int)@plt"
    );
}

#[test]
fn a_second_table_holds_the_slots() {
    let image = calling_two(Image::x86_64(), 48, 16).code(".plt.sec", PLT + 48, 32);
    assert_eq!(
        stubs(image, Dialect::V7_3),
        "0-48 .plt, 48-64 puts@plt, 64-80 run(int)@plt"
    );
}

#[test]
fn a_stretched_symbol_stops_at_the_table() {
    let binary = load(&calling_two(Image::x86_64(), 48, 16).build(), Dialect::V7_3).unwrap();
    assert_eq!(
        names(binary.symbols(), [PLT - 1, PLT, PLT + 16]),
        "main .plt puts@plt"
    );
}

#[test]
fn indirect_functions_are_named_by_their_resolvers() {
    let image = Image::x86_64()
        .code(".plt", PLT, 64)
        .entry_size(16)
        .dynsym(&[("puts", 0, 0, GLOBAL), ("memcpy", TEXT, 8, INDIRECT)])
        .relocations(
            ".rela.plt",
            &[
                (0x9008, 1, JUMP_SLOT, 0),
                (0x9000, 0, IRELATIVE, BASE + TEXT),
                (0x9010, 0, IRELATIVE, BASE + TEXT + 0x100),
            ],
        );
    assert_eq!(
        stubs(image.clone(), Dialect::V7_3),
        "0-16 .plt, 16-32 memcpy@plt, 32-48 puts@plt, 48-64 offset_0x2030@plt"
    );
    assert_eq!(
        stubs(image, Dialect::V6_1),
        "16-32 puts@plt, 32-48 @plt, 48-64 @plt"
    );
}

#[test]
fn stubs_through_the_ordinary_got_are_decoded() {
    let jumps = [*b"\xff\x25\x00\x10\0\0\x66\x90", [0x90; 8]].concat();
    let image = calling_two(Image::x86_64(), 48, 16)
        .relocations(".rela.dyn", &[(PLT + 48 + 6 + 0x1000, 1, 6, 0)])
        .loaded(".plt.got", CODE_FLAGS, PLT + 48, jumps)
        .entry_size(8);
    let found = stubs(image, Dialect::V7_3);
    assert!(
        found.ends_with("48-56 puts@plt, 56-64 offset_0x2038@plt"),
        "{found}"
    );
}

/// perf names the code after the table for each relocation that has no slot.
#[test]
fn no_stub_lies_outside_its_section() {
    let image = calling_two(Image::new(elf::EM_AARCH64, true, false), 48, 16);
    assert_eq!(stubs(image, Dialect::V7_3), "0-32 .plt, 32-48 puts@plt");
}
