//! The colours, as the `[colors]` section of the configuration gives them.

use anyhow::Context as _;
use ratatui::style::{Color, Modifier, Style};

use crate::config::Config;
use crate::report::paint::Tint;

/// S-Lang's names for the sixteen colours, in the terminal's order.
const NAMES: &str = "black red green brown blue magenta cyan lightgray \
    gray brightred brightgreen yellow brightblue brightmagenta brightcyan white";

pub struct Palette {
    normal: Style,
    top: Style,
    medium: Style,
    address: Style,
    arrows: Style,
    pub selected: Style,
    /// The bars above and below.
    pub root: Style,
}

fn colour(name: &str) -> anyhow::Result<Color> {
    let name = name.trim().to_ascii_lowercase();
    let index = NAMES.split(' ').position(|known| known == name);
    let known = index.map(|index| Color::Indexed(index as u8));
    (known.or((name == "default").then_some(Color::Reset)))
        .with_context(|| format!("the colours are default {NAMES}"))
}

/// Reads `FOREGROUND, BACKGROUND`.
fn pair(text: &str) -> anyhow::Result<Style> {
    let (front, back) = text.split_once(',').unwrap_or((text, "default"));
    Ok(Style::new().fg(colour(front)?).bg(colour(back)?))
}

/// The same look, which a terminal without colours still sets off.
fn reversed(style: Style) -> Style {
    match (style.fg, style.bg) {
        (Some(front), Some(back)) if front != Color::Reset && back != Color::Reset => Style::new()
            .fg(back)
            .bg(front)
            .add_modifier(Modifier::REVERSED),
        _ => style,
    }
}

impl Palette {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let style = |name: &str, usual: &str| {
            let configured = config.with(&format!("colors.{name}"), pair)?;
            configured.map_or_else(|| pair(usual), Ok)
        };
        Ok(Self {
            normal: style("normal", "default")?,
            top: style("top", "red")?,
            medium: style("medium", "green")?,
            address: style("addr", "magenta")?,
            arrows: style("jump_arrows", "brightblue")?,
            selected: reversed(style("selected", "black, brown")?),
            root: reversed(style("root", "white, blue")?),
        })
    }

    pub fn of(&self, tint: Tint) -> Style {
        match tint {
            Tint::Plain => self.normal,
            Tint::Top => self.top,
            Tint::Medium => self.medium,
            Tint::Address => self.address,
            Tint::Code => self.arrows,
            Tint::Source => self.normal.fg(Color::Cyan),
        }
    }
}
