//! Programs from the system's own compiler and linker.

use std::fs;
use std::process::Command;

use crate::{Root, bytes, loader, names};

/// Prints the file offset of `work` as the kernel mapped it.
const SOURCE: &str = r#"
#include <stdio.h>
static __attribute__((noinline)) int work(void) { return 0; }
int main(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start, end, offset, address = (unsigned long)work;
    while (fscanf(maps, "%lx-%lx %*s %lx%*[^\n]", &start, &end, &offset) == 3)
        if (start <= address && address < end)
            printf("%lu", address - start + offset);
    return work();
}
"#;

pub fn run(root: &Root, command: &str) -> String {
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", command])
        .current_dir(root.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_program_is_named_whole_split_and_from_its_debug_file_alone() {
    for flags in ["-fPIE -pie", "-no-pie"] {
        let root = Root::new();
        root.write("a.c", SOURCE);
        let output = run(&root, &format!("cc {flags} -Wl,--build-id a.c -o a && ./a"));
        let offset: u64 = output.parse().unwrap();
        let id = perf_buildid::of_file(&root.path("a")).unwrap();
        let expect = |origin| {
            let binary = loader(|_| ())
                .binary(bytes(&root.path("a")), id.as_ref())
                .unwrap();
            assert_eq!(
                (binary.origin(), &*names(binary.symbols(), [offset])),
                (origin, "work")
            );
            binary
        };
        assert!(
            expect('d')
                .symbols()
                .iter()
                .any(|s| s.raw_name() == b"fopen@plt")
        );

        run(
            &root,
            "objcopy --only-keep-debug a a.debug && cp a.debug kept",
        );
        run(&root, "objcopy --strip-all --add-gnu-debuglink=a.debug a");
        assert!(
            expect('l')
                .symbols()
                .iter()
                .any(|s| s.raw_name() == b"fopen@plt")
        );

        // perf takes the debug file's own offsets here, which are not the program's.
        root.write(".debug/a", fs::read(root.path("kept")).unwrap());
        fs::remove_file(root.path("a")).unwrap();
        expect('o');
    }
}
