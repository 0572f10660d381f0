//! `cargo xtask dist`: the files of a release, in `target/dist`.

mod deb;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use object::{Object, ObjectSection};

use crate::licences;
use crate::process::{self, cargo, git, workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Each shell, and where under `share` it looks.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/ferf"),
    ("fish", "fish/vendor_completions.d/ferf.fish"),
    ("zsh", "zsh/site-functions/_ferf"),
];
const DOCUMENTS: [&str; 4] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "docs"];

pub fn run() -> Result<()> {
    // Packages keep the permissions of their files, which must not depend on who made them.
    rustix::process::umask(rustix::fs::Mode::from(0o022));
    let out = workspace().join("target/dist");
    fs::create_dir_all(&out)?;
    let scratch = tempfile::tempdir_in(&out)?;
    let time = match std::env::var("SOURCE_DATE_EPOCH") {
        Ok(time) => time,
        Err(_) => process::text(git().args(["log", "-1", "--format=%ct"]))?,
    };
    let tarball = tarball(scratch.path(), &time)?;
    let package = deb::build(scratch.path(), &time)?;
    for file in [tarball, package] {
        let place = out.join(file.strip_prefix(scratch.path())?);
        fs::rename(file, &place)?;
        println!("{}", place.display());
    }
    Ok(())
}

fn tarball(scratch: &Path, time: &str) -> Result<PathBuf> {
    // Only the last step differs from a release build, so the libraries are not compiled again.
    let build = "rustc --locked --release --package perf-cli --bin ferf --target-dir target \
        -- -Ctarget-feature=+crt-static";
    process::run(cargo().args(build.split_whitespace()))?;
    let name = format!("ferf-{VERSION}-{}-linux", std::env::consts::ARCH);
    let prefix = scratch.join(&name);
    let ferf = install(&workspace().join("target/release/ferf"), &prefix)?;
    let image = fs::read(ferf)?;
    let has_loader = object::File::parse(&*image)?
        .sections()
        .any(|it| it.name() == Ok(".interp"));
    ensure!(!has_loader, "the binary is not linked statically");
    fs::write(prefix.join("README"), include_str!("tarball.txt"))?;

    let tarball = scratch.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args([
        "--sort=name",
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        "--mode=go=u-w",
    ]);
    tar.arg(format!("--mtime=@{time}"))
        .arg("-czf")
        .arg(&tarball);
    process::run(tar.arg(name).current_dir(scratch))?;
    Ok(tarball)
}

/// Fills a directory such as `/usr`, and gives the path of the program in it.
fn install(binary: &Path, prefix: &Path) -> Result<PathBuf> {
    let (ferf, share) = (prefix.join("bin/ferf"), prefix.join("share"));
    fs::create_dir_all(prefix.join("bin"))?;
    process::run(Command::new("strip").arg(binary).arg("-o").arg(&ferf))?;
    fs::set_permissions(&ferf, fs::Permissions::from_mode(0o755))?;
    process::run(
        Command::new(&ferf)
            .args(["generate", "man"])
            .arg(share.join("man/man1")),
    )?;
    for (shell, place) in COMPLETIONS {
        let path = share.join(place);
        fs::create_dir_all(path.with_file_name(""))?;
        let mut generate = Command::new(&ferf);
        process::run(
            generate
                .args(["generate", "completions", shell])
                .stdout(File::create(path)?),
        )?;
    }
    let documents = share.join("doc/ferf");
    fs::create_dir_all(&documents)?;
    let mut copy = Command::new("cp");
    copy.args(["-r", "--no-preserve=mode"])
        .args(DOCUMENTS)
        .arg(&documents);
    process::run(copy.current_dir(workspace()))?;
    fs::write(documents.join("THIRD-PARTY-NOTICES"), licences::notices()?)?;
    Ok(ferf)
}
