//! `cargo xtask guest`: what measures a whole machine, tried in a machine of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process;

#[derive(clap::Args)]
pub struct Options {
    /// An x86-64 kernel image, such as Debian's.
    kernel: PathBuf,
    /// Try this binary, and build none.
    #[arg(long, value_name = "PATH")]
    ferf: Option<PathBuf>,
}

const INIT: &str = include_str!("init.sh");
const PACK: &str = "busybox find . | busybox cpio -o -H newc";
const MACHINE: &str = "-nodefaults -display none -no-reboot -serial stdio -smp 2 -m 1G";

pub fn run(options: &Options) -> Result<()> {
    let ferf = process::ferf(options.ferf.as_deref())?;
    let scratch = tempfile::tempdir()?;
    let (root, image) = (scratch.path().join("root"), scratch.path().join("initrd"));
    install(&ferf, &root, "ferf")?;
    install("/bin/busybox".as_ref(), &root, "busybox")?;
    fs::write(root.join("init"), INIT)?;
    fs::set_permissions(root.join("init"), fs::Permissions::from_mode(0o755))?;
    let packed = process::output(Command::new("sh").args(["-c", PACK]).current_dir(&root))?;
    fs::write(&image, packed)?;

    let mut qemu = Command::new("qemu-system-x86_64");
    qemu.args(MACHINE.split(' '));
    qemu.args(["-append", "console=ttyS0 quiet panic=-1"]);
    qemu.arg("-kernel").arg(&options.kernel);
    qemu.arg("-initrd").arg(&image);
    let console = process::output(&mut qemu)?;
    let console = String::from_utf8_lossy(&console);
    print!("{console}");
    ensure!(console.contains("all checks passed"), "the guest failed");
    Ok(())
}

/// Copies a program, and the libraries that it needs if it is not static.
fn install(program: &Path, root: &Path, name: &str) -> Result<()> {
    let listed = Command::new("ldd").arg(program).output()?.stdout;
    let words = str::from_utf8(&listed)?.split_whitespace();
    let libraries = words.filter_map(|word| Some((word.as_ref(), word.strip_prefix('/')?)));
    for (from, to) in libraries.chain([(program, &*format!("bin/{name}"))]) {
        let to = root.join(to);
        fs::create_dir_all(to.parent().unwrap_or(root))?;
        fs::copy(from, to).with_context(|| from.display().to_string())?;
    }
    Ok(())
}
