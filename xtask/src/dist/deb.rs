//! The Debian package, which is linked dynamically.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{VERSION, install};
use crate::process::{self, git, workspace};

const DESCRIPTION: &str = "Linux perf's data toolchain, rebuilt in Rust
 ferf records and reads profiles with perf's commands, flags, files and text.
 It is many times faster, reads recordings from any version of perf, and says
 why a name or a frame is missing.";

pub fn build(scratch: &Path, time: &str) -> Result<PathBuf> {
    let root = scratch.join("root");
    let usr = root.join("usr");
    let ferf = install(&process::ferf(None)?, &usr)?;
    process::run(Command::new("gzip").arg("-9nr").arg(usr.join("share/man")))?;
    // Debian keeps the usual directory for `/usr/local`.
    let zsh = usr.join("share/zsh");
    fs::rename(zsh.join("site-functions"), zsh.join("vendor-completions"))?;
    let licence = fs::read_to_string(workspace().join("LICENSE-MIT"))?;
    let copyright = format!(
        "ferf is under the MIT licence below or, at your option, the Apache License 2.0 in\n\
         /usr/share/common-licenses/Apache-2.0. THIRD-PARTY-NOTICES covers its libraries.\n\n{licence}"
    );
    fs::write(usr.join("share/doc/ferf/copyright"), copyright)?;

    let date = process::text(Command::new("date").args(["-uR", &format!("--date=@{time}")]))?;
    let (changelog, maintainer) = (usr.join("share/doc/ferf/changelog"), maintainer()?);
    // Debian's policy asks for the file.
    let entry = format!("ferf ({VERSION}) unstable; urgency=medium\n\n  * Release {VERSION}.\n\n");
    fs::write(&changelog, format!("{entry} -- {maintainer}  {date}\n"))?;
    process::run(Command::new("gzip").arg("-9n").arg(changelog))?;

    let architecture = process::text(Command::new("dpkg").arg("--print-architecture"))?;
    let size = process::text(
        Command::new("du")
            .args(["-sk", "--apparent-size"])
            .arg(&usr),
    )?;
    let fields = [
        ("Package", "ferf"),
        ("Version", VERSION),
        ("Architecture", &architecture),
        ("Maintainer", &maintainer),
        (
            "Installed-Size",
            size.split('\t').next().unwrap_or_default(),
        ),
        ("Depends", &libraries(&ferf, scratch)?),
        ("Suggests", "python3, perl"),
        ("Section", "devel"),
        ("Priority", "optional"),
        ("Description", DESCRIPTION),
    ];
    fs::create_dir(root.join("DEBIAN"))?;
    let control = fields.map(|(name, value)| format!("{name}: {value}\n"));
    fs::write(root.join("DEBIAN/control"), control.concat())?;

    let package = scratch.join(format!("ferf_{VERSION}_{architecture}.deb"));
    let mut build = Command::new("dpkg-deb");
    build
        .args(["--root-owner-group", "--build"])
        .arg(root)
        .arg(&package);
    process::output(build.env("SOURCE_DATE_EPOCH", time))?;
    Ok(package)
}

/// Whoever Debian's variables name, or else the author of the last commit.
fn maintainer() -> Result<String> {
    match ["DEBFULLNAME", "DEBEMAIL"].map(std::env::var) {
        [Ok(name), Ok(address)] => Ok(format!("{name} <{address}>")),
        _ => process::text(git().args(["log", "-1", "--format=%an <%ae>"])),
    }
}

/// The packages of the libraries that a program needs, with their lowest versions.
fn libraries(program: &Path, scratch: &Path) -> Result<String> {
    // The tool works only in the source of a package.
    fs::create_dir(scratch.join("debian"))?;
    fs::write(scratch.join("debian/control"), "Source: ferf\n")?;
    let mut find = Command::new("dpkg-shlibdeps");
    let found = process::text(find.arg("-O").arg(program).current_dir(scratch))?;
    let packages = found.strip_prefix("shlibs:Depends=");
    Ok(packages.context("dpkg-shlibdeps names no library")?.into())
}
