//! Source lines and inlined calls of optimized code, against binutils' addr2line.

use std::fs;
use std::sync::LazyLock;

use perf_symbols::{Binary, KernelQuery, LineTable, Miss, SourceFrame};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::damage::seeded;
use crate::linked::run;
use crate::{Root, bytes, loader};

/// `dropped` is discarded by the linker, which leaves its debug information at address 0.
const SOURCE: &str = "
#define INLINE static inline __attribute__((always_inline))
volatile int sink;
INLINE int square(int x) { sink = x; return x * x; }
INLINE int sum(int n) {
    int total = 0;
    for (int i = 0; i < n; i++)
        total += square(i) + sink;
    return total;
}
__attribute__((visibility(\"hidden\"))) void dropped(int n) {
#define TEN(x) x x x x x x x x x x
    TEN(TEN(TEN(sink = square(n);)))
}
int _text(int n) {
    if (n > 9)
        sink = sum(n);
    return square(sum(n + 2));
}
";
const LIBRARY: &str = "-ffunction-sections -fPIC -shared -Wl,--gc-sections";

fn compiled(flags: &str) -> Root {
    let root = Root::new();
    root.write("a.c", SOURCE);
    run(&root, &format!("cc -O2 -g -nostdlib a.c -o a {flags}"));
    root
}

fn open(root: &Root) -> Result<(Binary, LineTable), Miss> {
    let loader = loader(|_| ());
    let binary = loader.binary(bytes(&root.path("a")), None)?;
    let table = loader.lines(&binary)?;
    Ok((binary, table))
}

fn function(symbols: &perf_symbols::SymbolTable) -> std::ops::Range<u64> {
    let symbol = symbols.iter().find(|symbol| symbol.raw_name() == b"_text");
    symbol.map(|symbol| symbol.start..symbol.end).unwrap()
}

/// The frames of each address, as `addr2line -fis` prints them.
fn text(table: &LineTable, addresses: impl Iterator<Item = u64>) -> String {
    let mut text = Vec::new();
    for frame in addresses.flat_map(|address| table.frames(address)) {
        text.extend(frame.function.unwrap_or(b"??"));
        text.push(b'\n');
        frame.line.unwrap().write(false, &mut text);
        text.push(b'\n');
    }
    String::from_utf8(text).unwrap()
}

/// What addr2line says of each byte of `_text`. Debug flags do not change the code.
fn expected(flags: &str) -> String {
    let root = compiled(&format!("-gdwarf-4 {flags}"));
    let symbol = run(&root, "nm -S a | grep ' _text'");
    let mut numbers = symbol
        .split(' ')
        .map(|word| u64::from_str_radix(word, 16).unwrap());
    let (start, size) = (numbers.next().unwrap(), numbers.next().unwrap());
    let addresses: String = (start..start + size).map(|at| format!(" {at:x}")).collect();
    let text = run(
        &root,
        &format!("addr2line -fise a {addresses} | sed 's/ (disc.*//'"),
    );
    assert!(
        text.contains("square\na.c:4\nsum\na.c:8\n_text\na.c:18\n"),
        "{text}"
    );
    text
}

#[test]
fn every_version_of_dwarf_reads_alike_and_discarded_code_is_ignored() {
    let expected =
        expected("-Ddropped=unused '-Dvisibility(x)=visibility(\"default\")' -fPIC -shared");
    for flags in [
        "-gdwarf-2",
        "-gdwarf-3",
        "-gdwarf-4",
        "-gdwarf-5",
        "-gdwarf-5 -gdwarf64",
        "-gdwarf-4 -gsplit-dwarf",
        "-gdwarf-5 -gsplit-dwarf",
        "-gdwarf-5 -gsplit-dwarf -gz",
    ] {
        let root = compiled(&format!("{LIBRARY} {flags}"));
        let (binary, table) = open(&root).unwrap();
        assert_eq!(
            text(&table, function(binary.symbols())),
            expected,
            "{flags}"
        );
        assert_eq!(
            (table.frames(0x10), table.fault()),
            (vec![], None),
            "{flags}"
        );
    }
}

#[test]
fn a_split_file_of_another_build_is_refused() {
    let flags = format!("{LIBRARY} -gsplit-dwarf");
    let root = compiled(&flags);
    run(
        &root,
        &format!(
            "mv a kept; sed -i s/square/other/ a.c; cc -O2 -g -nostdlib a.c -o a {flags}; mv kept a"
        ),
    );
    let (binary, table) = open(&root).unwrap();
    assert!(function(binary.symbols()).all(|address| table.functions(address).is_empty()));
    assert!(
        table
            .fault()
            .unwrap()
            .to_string()
            .contains("of another build")
    );
}

#[test]
fn a_moved_kernel_and_a_module_have_their_lines() {
    const FLAGS: &str = "-fno-pic -fno-pie -no-pie -static -e _text";
    const BOOTED: u64 = 0xffff_ffff_9a00_0000;
    let expected = expected(FLAGS);

    let root = compiled(FLAGS);
    let with_vmlinux = loader(|options| options.vmlinux = Some(root.path("a")));
    let mut query = KernelQuery::default();
    query.anchor = Some((b"_text".into(), BOOTED));
    let kernel = with_vmlinux.kernel(&query).unwrap();
    let table = with_vmlinux.kernel_lines(&kernel).unwrap();
    assert_eq!(function(kernel.symbols()).start, BOOTED);
    assert_eq!(text(&table, function(kernel.symbols())), expected);

    let (root, loader) = (
        compiled("-fno-pic -fno-pie -c -ffunction-sections"),
        loader(|_| ()),
    );
    let path = root.path("a.ko");
    fs::rename(root.path("a"), &path).unwrap();
    let module = loader.module(bytes(&path), b"[a]", None, BOOTED..BOOTED + 0x10000, None);
    let module = module.unwrap();
    assert_eq!(
        text(&loader.lines(&module).unwrap(), function(module.symbols())),
        expected
    );
}

#[test]
fn unpacked_sections_are_saved_and_checked() {
    let (root, random) = (Root::new(), |n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let names: String = (1..4000)
        .map(|n| format!("int v{:x};", random(n)))
        .collect();
    root.write("a.c", format!("{SOURCE}{names}"));
    run(
        &root,
        "cc -O2 -g -gz -nostdlib -fPIC -shared -Wl,--build-id a.c -o a",
    );
    let read = |cache: Option<&str>| {
        let loader = loader(|options| options.table_cache = cache.map(|dir| root.path(dir)));
        let binary = loader.binary(bytes(&root.path("a")), None).unwrap();
        text(&loader.lines(&binary).unwrap(), function(binary.symbols()))
    };
    let expected = read(None);
    assert_eq!(read(Some("cache")), expected);
    let files = || run(&root, "ls -i cache/sections/*.debug_str-*");
    let stored = files();
    assert_eq!((read(Some("cache")), files()), (expected.clone(), stored));
    run(
        &root,
        "sed -i s/square/SQUARE/ cache/sections/*.debug_str-*",
    );
    assert_eq!(read(Some("cache")), expected);
    assert_eq!(read(Some("a.c")), expected);
}

/// A function with calls nested 3,000 deep, each of which has itself for its origin.
const TANGLED: &str = r#"
    .text
    .type _text, %function
_text: .zero 16
    .size _text, 16
    .section .debug_abbrev
    .byte 1, 0x11, 1, 0x11, 1, 0x12, 0x0b, 0, 0
    .byte 2, 0x2e, 1, 0x11, 1, 0x12, 0x0b, 0, 0
    .byte 3, 0x1d, 1, 0x11, 1, 0x12, 0x0b, 0x31, 0x13, 0, 0, 0
    .section .debug_info
unit: .4byte end - unit - 4
    .2byte 4
    .4byte 0
    .byte 8, 1; .8byte _text; .byte 16
    .byte 2; .8byte _text; .byte 16
    .rept 3000
1:  .byte 3; .8byte _text; .byte 16; .4byte 1b - unit
    .endr
    .zero 3002
end:
"#;

#[test]
fn cycles_and_deep_nesting_end() {
    let root = Root::new();
    root.write("a.s", TANGLED);
    run(&root, "cc -nostdlib -shared a.s -o a");
    let (binary, table) = open(&root).unwrap();
    let frames = table.frames(function(binary.symbols()).start);
    assert_eq!(frames.len(), 1 + 1024);
    assert!(
        frames
            .iter()
            .all(|frame: &SourceFrame<'_>| frame.function.is_none())
    );
}

/// Libraries whose files end in their debug information, and the size of what comes before it.
static PROGRAMS: LazyLock<[(Vec<u8>, usize); 2]> = LazyLock::new(|| {
    ["-gdwarf-4", "-gdwarf-5"].map(|version| {
        let root = compiled(&format!(
            "{LIBRARY} {version} '-Ddropped(n)=inline dropped(n)'"
        ));
        let start = run(&root, "objdump -h a | awk '/debug_/ { print $6; exit }'");
        let start = usize::from_str_radix(start.trim(), 16).unwrap();
        (fs::read(root.path("a")).unwrap(), start)
    })
});

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_debug_information_gives_consistent_answers(
        which in 0..2usize,
        changes in prop::collection::vec((any::<Index>(), any::<u8>()), 1..6),
    ) {
        let (mut image, start) = PROGRAMS[which].clone();
        for (place, byte) in changes {
            *place.get_mut(&mut image[start..]) = byte;
        }
        let root = Root::new();
        root.write("a", image);
        if let Ok((binary, table)) = open(&root) {
            let symbols = binary.symbols().iter();
            for address in symbols.flat_map(|symbol| (symbol.start..symbol.end).take(200)) {
                let (frames, functions) = (table.frames(address), table.functions(address));
                prop_assert_eq!(frames.first().and_then(|frame| frame.line), table.line(address));
                prop_assert_eq!(frames.len().max(1), functions.len().max(1));
                let (first, last) = table.functions_span(address).1.into_inner();
                prop_assert!((first..=last).contains(&address));
                prop_assert!([first, last].iter().all(|edge| table.functions(*edge) == functions));
            }
        }
    }
}
