//! Whether a command opens the browser or prints text.

use std::io::{self, IsTerminal};

use crate::context::{Context, variable};

/// `asked` is `--tui`. As in perf, `--stdio` wins over it, and so does having no terminal.
pub fn opens_browser(
    command: &str,
    asked: bool,
    is_text: bool,
    context: &Context,
) -> anyhow::Result<bool> {
    let is_configured = context.config.boolean(&format!("tui.{command}"))?;
    let is_possible = !is_text && io::stdout().is_terminal();
    anyhow::ensure!(
        cfg!(feature = "tui") || !(asked && is_possible),
        "--tui: this ferf was built without its `tui` feature"
    );
    let is_usual = is_configured.unwrap_or(true)
        && io::stdin().is_terminal()
        && variable("TERM").is_some_and(|name| name != "dumb");
    Ok(cfg!(feature = "tui") && is_possible && (asked || is_usual))
}
