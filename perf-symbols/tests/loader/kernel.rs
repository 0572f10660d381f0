//! Kernels and modules.

use std::io::Write;

use perf_symbols::{Kernel, KernelQuery, Loader, Miss};

use crate::image::*;
use crate::{Root, id, loader, names};

const KALLSYMS: &str = "\
0000000000000000 A per_cpu
ffffffff81000000 T _text
ffffffff81000000 t startup
ffffffff81000100 W _Z4weakv
ffffffff81000110 t .Llabel
ffffffff81000120 r constant
ffffffff81000200 D last
ffffffffc0001040 t second\t[one]
ffffffffc0001000 T first\t[one]
ffffffffc0009000 t only\t[two]
";
const LINKED: u64 = 0xffff_ffff_8100_0000;
const BOOTED: u64 = 0xffff_ffff_9a00_0000;
const MODULE: u64 = 0xffff_ffff_c000_1000;

fn query(anchor: u64) -> KernelQuery {
    let mut query = KernelQuery::default();
    query.build_id = Some(id(7));
    query.anchor = Some((b"_text".into(), anchor));
    query
}

fn listed(text: &str, anchor: u64) -> Result<Kernel, Miss> {
    let root = Root::new();
    loader(|options| options.kallsyms = Some(root.write("k", text))).kernel(&query(anchor))
}

fn core_names(kernel: &Kernel, base: u64) -> String {
    names(
        kernel.symbols(),
        [0, 0x130, 0x1fff, 0x2000].map(|at| base + at),
    )
}

fn vmlinux() -> Image {
    Image::x86_64().code(".init.text", 0x2000, 0x100).symtab(&[
        ("_text", TEXT, 0, LABEL),
        ("startup", TEXT, 0x20, GLOBAL),
        (".Llabel", TEXT + 0x20, 8, LABEL),
        ("early", 0x2000, 8, LOCAL),
    ])
}

fn module(
    loader: &Loader,
    path: &str,
    kernel: Option<&Kernel>,
    start: u64,
) -> Result<String, Miss> {
    let mapped = start..start + 0x4000;
    let module = loader.module(path.as_bytes(), b"[one]", Some(&id(3)), mapped, kernel)?;
    let found = names(module.symbols(), [0, 0x40, 0x1000, 0x2000]);
    Ok(format!("{} {found}", module.origin()))
}

#[test]
fn kallsyms_is_moved_to_the_recorded_boot() {
    for (anchor, base) in [(BOOTED, BOOTED), (0x1000, 0x1000), (0, LINKED)] {
        let kernel = listed(KALLSYMS, anchor).unwrap();
        assert_eq!(core_names(&kernel, base), "startup _Z4weakv last ?");
        assert_eq!(kernel.extent(), Some(base..base + 0x2000));
        assert_eq!((kernel.origin(), kernel.source_path()), ('k', None));
    }
}

#[test]
fn every_way_of_saving_kallsyms_reads_alike() {
    for text in [
        format!("\u{feff}{}", KALLSYMS.split_once('\n').unwrap().1),
        KALLSYMS.replace('\n', "\r\n\r\n"),
        KALLSYMS.replace("ffffffff", "0xFFFFFFFF"),
        KALLSYMS.replace('\t', "    ").replace('\n', " \n"),
        format!("{KALLSYMS}ffffffff810"),
        format!("{KALLSYMS}ffffffff81000100 T _Z4"),
        format!("{KALLSYMS}ffffffffc0001040 t second\t[o"),
    ] {
        let kernel = listed(&text, BOOTED).unwrap();
        assert_eq!(core_names(&kernel, BOOTED), "startup _Z4weakv last ?");
        let found = module(&loader(|_| ()), "[one]", Some(&kernel), MODULE);
        assert_eq!(found.unwrap(), "k first second second ?");
    }
}

#[test]
fn kernel_names_are_demangled_on_request() {
    let root = Root::new();
    let path = root.write("k", KALLSYMS);
    let loader = loader(|options| (options.kallsyms, options.demangle_kernel) = (Some(path), true));
    let kernel = loader.kernel(&query(BOOTED)).unwrap();
    assert_eq!(names(kernel.symbols(), [BOOTED + 0x100]), "weak()");
}

#[test]
fn a_useless_kallsyms_says_why() {
    let miss = |text| listed(text, BOOTED).unwrap_err();
    assert!(matches!(
        miss("0 T _text\n0 t other\n"),
        Miss::AddressesHidden { .. }
    ));
    assert!(matches!(miss("1000 T other\n"), Miss::NoAnchor { .. }));
    assert!(matches!(miss("a shopping list\n"), Miss::Corrupt { .. }));
}

#[test]
fn a_missing_explicit_file_is_told_apart() {
    let root = Root::new();
    for path in [root.path("absent"), root.path("")] {
        let kallsyms = loader(|options| options.kallsyms = Some(path.clone()));
        for loader in [kallsyms, loader(|options| options.vmlinux = Some(path))] {
            assert!(matches!(
                loader.kernel(&query(0)),
                Err(Miss::ExplicitFile { .. })
            ));
        }
    }
}

/// perf 7.3 names the addresses of any kernel from the running one.
#[test]
fn the_running_kernel_never_stands_in_for_another() {
    let mut other = query(BOOTED);
    let miss = loader(|_| ()).kernel(&other);
    assert!(matches!(miss, Err(Miss::DifferentBuildId { .. })));
    (other.build_id, other.release) = (None, Some(b"2.6.0-other".into()));
    let miss = loader(|_| ()).kernel(&other);
    assert!(matches!(miss, Err(Miss::DifferentRelease { .. })));
}

#[test]
fn saved_lists_are_found_in_order() {
    let root = Root::new();
    let loader = loader(|options| options.buildid_dir = Some(root.path("")));
    let save = |path: String, name| root.write(&path, KALLSYMS.replace("startup", name));
    save(format!("[kernel.kallsyms]/{}/kallsyms", id(7)), "cached");
    save(
        format!("[kernel.kcore]/{}/2026/kallsyms", id(7)),
        "same_boot",
    );
    let first = |query: &KernelQuery, at| names(loader.kernel(query).unwrap().symbols(), [at]);
    assert_eq!(first(&query(BOOTED), BOOTED), "cached");
    assert_eq!(first(&query(LINKED), LINKED), "same_boot");
    let mut with_kcore = query(LINKED);
    with_kcore.kcore_dir = save("dir/kallsyms".into(), "recorded")
        .parent()
        .map(Into::into);
    assert_eq!(first(&with_kcore, LINKED), "recorded");
}

#[test]
fn a_vmlinux_is_found_moved_and_checked() {
    let root = Root::new();
    let path = root.write("/boot/vmlinux-9.9", vmlinux().id(7).build());
    let mut query = query(BOOTED);
    query.release = Some(b"9.9".into());
    let kernel = root.loader().kernel(&query).unwrap();
    let addresses = [0, 0x20, 0x1000].map(|at| BOOTED + at);
    assert_eq!(names(kernel.symbols(), addresses), "startup ? early");
    assert_eq!(kernel.source_path(), Some(&*path));
    assert_eq!(kernel.extent(), Some(BOOTED..BOOTED + 0x1100));

    let ignoring = loader(|o| (o.symfs, o.ignore_vmlinux) = (Some(root.path("")), true));
    assert!(matches!(
        ignoring.kernel(&query),
        Err(Miss::NotFound { .. })
    ));
    query.build_id = Some(id(8));
    let miss = loader(|options| options.vmlinux = Some(path)).kernel(&query);
    assert!(matches!(miss, Err(Miss::DifferentBuildId { .. })));
}

#[test]
fn a_module_comes_from_its_file_before_kallsyms() {
    let image = Image::module().code(".init.text", 0x2000, 0x100);
    let image = image.code(".text.unlikely", 0x3000, 0x10).symtab(&[
        ("hot", TEXT + 0x40, 8, LOCAL),
        ("setup", 0x2000, 8, GLOBAL),
        ("cold", 0x3000, 8, LOCAL),
    ]);
    let file = image.clone().id(3).build();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&file).unwrap();
    let (root, kernel) = (Root::new(), listed(KALLSYMS, BOOTED).unwrap());
    for (path, contents, expected) in [
        ("/one.ko.gz", gzip.finish().unwrap(), "m ? hot cold ?"),
        ("/one.ko.xz", crate::search::xz(&file), "m ? hot cold ?"),
        (
            "/one.ko.zst",
            zstd::encode_all(&*file, 1).unwrap(),
            "m ? hot cold ?",
        ),
        ("/one.ko", file, "K ? hot cold ?"),
        (
            "/other/one.ko",
            image.id(4).build(),
            "k first second second ?",
        ),
    ] {
        root.write(path, contents);
        assert_eq!(
            module(&root.loader(), path, Some(&kernel), MODULE).unwrap(),
            expected
        );
    }
}

#[test]
fn a_list_from_another_boot_does_not_name_a_module() {
    let kernel = listed(KALLSYMS, BOOTED).unwrap();
    for start in [MODULE + 0x20, MODULE - 0x8000] {
        assert!(module(&loader(|_| ()), "[one]", Some(&kernel), start).is_err());
    }
}
