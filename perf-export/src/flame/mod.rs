//! Flame graphs, each one SVG or HTML file that needs no other.
//!
//! Both hold the stacks and the same script, which draws any view of them. The SVG also has a still
//! picture, for wherever scripts do not run. The HTML also has a timeline, if the stacks were
//! collected with their moments.
//!
//! ```
//! use perf_analysis::stacks::{Options, Stacks};
//! use perf_export::flame::{Graph, Profile, View};
//! use perf_format::Reader;
//! # use perf_format::{Attr, Endian, SampleType, write::Recording};
//! use perf_session::{Session, Settings};
//!
//! # let attr = Attr::cpu_clock(SampleType::CALLCHAIN);
//! # let recording = Recording::new(Endian::Little).event("cpu-clock", attr).exec("ls");
//! # let input = std::io::Cursor::new(recording.sample(0x1234).into_file()?);
//! let session = Session::new(Reader::from_stream(input)?, Settings::default());
//! let (stacks, _) = Stacks::collect(session, &Options::default());
//! let mut svg = Vec::new();
//! Graph::new(Profile::new(&stacks, 0), None).write_svg(&View::default(), &mut svg)?;
//! assert!(String::from_utf8(svg)?.contains("<title>ls (1 samples, 100.00%)</title>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod data;
mod graph;
mod label;
mod still;
mod timeline;

use std::io::{self, Write};

pub use self::graph::{Graph, Profile};
use self::label::{Xml, printable};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n(() => {\n",
    include_str!("model.js"),
    include_str!("timeline.js"),
    include_str!("page.js"),
    "})();\n"
);

/// How a graph first appears. The reader can change all but the texts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct View {
    /// The heading.
    pub title: Vec<u8>,
    /// A line about the recording.
    pub about: Vec<u8>,
    /// Whether stacks start at the function that was running, and hang from the top.
    pub inverted: bool,
    /// Whether each thread has its own tower. Otherwise threads of one name share one.
    pub per_thread: bool,
    /// Whether the baseline is scaled to the same total, so that shares are compared.
    pub normalized: bool,
}

impl Graph {
    /// Writes a picture that becomes interactive when a browser opens it.
    pub fn write_svg(&self, view: &View, out: &mut impl Write) -> io::Result<()> {
        let picture = still::Picture::new(self, view);
        let (width, height) = picture.size();
        writeln!(
            out,
            r#"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        )?;
        picture.write(out)?;
        writeln!(out, "<style><![CDATA[\n{STYLE}]]></style>")?;
        data::write(self, view, None, out)?;
        writeln!(out, "<script><![CDATA[\n{SCRIPT}]]></script>\n</svg>")
    }

    /// Writes a page.
    pub fn write_html(&self, view: &View, out: &mut impl Write) -> io::Result<()> {
        let title = printable(&view.title);
        let title = Xml(&title);
        writeln!(
            out,
            r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ margin: 0; }}
{STYLE}</style>
</head>
<body>
<noscript>This flame graph needs JavaScript. One that is written as SVG does not.</noscript>"#
        )?;
        data::write(self, view, self.timeline.as_ref(), out)?;
        writeln!(out, "<script>\n{SCRIPT}</script>\n</body>\n</html>")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_script_and_the_style_do_not_end_their_elements() {
        for text in [super::SCRIPT, super::STYLE] {
            assert!(["]]>", "</", "<!--"].iter().all(|end| !text.contains(end)));
        }
    }
}
