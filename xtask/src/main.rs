//! Tasks for ferf's developers: `cargo xtask --help`.

mod api;
mod bench;
mod crates;
mod damage;
mod dist;
mod exports;
mod fixtures;
mod flame;
mod formats;
mod fuzz;
mod guest;
mod licences;
mod lines;
mod package;
mod perf;
mod process;
mod scale;
mod scripts;
mod snapshots;
mod trace;

use clap::Parser;

/// Tasks for ferf's developers.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Regenerate testdata. Needs root, perf 6.1, 6.12 and 7.3, and four linkers.
    Fixtures(fixtures::Options),
    /// Check or update the insta snapshots.
    Snapshots(snapshots::Options),
    /// Time ferf against every installed perf, and fail if it misses a target.
    Bench(bench::Options),
    /// Check that time grows in step with the input, and memory not with the samples.
    Scale(scale::Options),
    /// Make a tarball with a static binary, and a Debian package. Needs dpkg-dev.
    Dist,
    /// Package every crate, and build, run and install the packages outside the checkout.
    Package,
    /// Check the licence of every dependency.
    Licences,
    /// Check that no public API has broken since the baseline. Needs cargo-semver-checks.
    Api,
    /// Use flame graphs in a headless browser. Needs chromium and node.
    Flame(flame::Options),
    /// Damage recordings and binaries, and run every reading command on them.
    Damage(damage::Options),
    /// Run every parser under libFuzzer. Needs a C++ compiler.
    Fuzz(fuzz::Options),
    /// Record and count whole CPUs in a virtual machine. Needs qemu and busybox.
    Guest(guest::Options),
    /// Compare inlined calls and source lines with llvm-symbolizer's.
    Lines(lines::Options),
    /// Compare what perf's installed Python and Perl scripts print under perf and under ferf.
    Scripts(scripts::Options),
    /// Compare the text of tracepoints with libtraceevent's, on random payloads.
    Formats(formats::Options),
    /// Load each format of `ferf export` in a program that reads it, and compare with `report`.
    Exports(exports::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Fixtures(options) => fixtures::run(&options),
        Task::Snapshots(options) => snapshots::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Scale(options) => scale::run(&options),
        Task::Dist => dist::run(),
        Task::Package => package::run(),
        Task::Licences => licences::check(),
        Task::Api => api::run(),
        Task::Flame(options) => flame::run(&options),
        Task::Formats(options) => formats::run(&options),
        Task::Damage(options) => damage::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Guest(options) => guest::run(&options),
        Task::Exports(options) => exports::run(&options),
        Task::Scripts(options) => scripts::run(&options),
        Task::Lines(options) => lines::run(&options),
    }
}
