//! Prints the build ids of the given files, or of this program, the kernel and the vdso.

use std::path::PathBuf;

use perf_buildid::BuildId;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    if paths.is_empty() {
        show(perf_buildid::of_running_kernel(), "[kernel.kallsyms]");
        show(perf_buildid::of_running_vdso(), "[vdso]");
        paths.push(std::env::current_exe()?);
    }
    for path in paths {
        show(perf_buildid::of_file(&path)?, path.display());
    }
    Ok(())
}

fn show(id: Option<BuildId>, name: impl std::fmt::Display) {
    println!("{:40} {name}", id.map_or("-".into(), |id| id.to_string()));
}
