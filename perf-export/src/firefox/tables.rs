//! The stacks, frames, functions and strings of one thread.

use std::io::{self, Write};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use perf_analysis::stacks::{Frame, Stacks};
use serde_json::json;

use crate::text::{self, array, integer, text};

/// The type of a resource that is a library.
const LIBRARY: u32 = 1;

type Set<T> = IndexSet<T, RandomState>;

pub(super) struct ThreadTables<'a> {
    stacks: &'a Stacks,
    /// The node that each of the model's stacks ends in.
    ends: HashMap<u32, u32>,
    /// The call tree: a parent and one of the model's frames.
    nodes: Set<(Option<u32>, u32)>,
    /// The frames and nodes of the last new stack. The next one mostly begins alike.
    path: Vec<(u32, u32)>,
    /// For each node, its index in `frames`.
    node_frames: Vec<u32>,
    /// The model's frames, with how deep each is in inlined calls.
    frames: Set<(u32, usize)>,
}

impl<'a> ThreadTables<'a> {
    pub fn new(stacks: &'a Stacks) -> Self {
        Self {
            stacks,
            ends: HashMap::default(),
            nodes: Set::default(),
            path: Vec::new(),
            node_frames: Vec::new(),
            frames: Set::default(),
        }
    }

    /// The thread's index for one of the model's stacks.
    pub fn stack(&mut self, stack: u32) -> u32 {
        *self.ends.entry(stack).or_insert_with(|| {
            let frames = self.stacks.stack(stack);
            let pairs = self.path.iter().zip(frames);
            let shared = pairs.take_while(|((old, _), new)| old == *new).count();
            self.path.truncate(shared);
            for (at, &frame) in frames.iter().enumerate().skip(shared) {
                let parent = self.path.last().map(|(_, node)| *node);
                let (node, is_new) = self.nodes.insert_full((parent, frame));
                if is_new {
                    let is_inlined = |frame: &&u32| self.stacks.function_of(**frame).inlined;
                    let depth = frames[..=at].iter().rev().take_while(is_inlined).count();
                    (self.node_frames).push(self.frames.insert_full((frame, depth)).0 as u32);
                }
                self.path.push((frame, node as u32));
            }
            self.path.last().map_or(0, |(_, node)| *node)
        })
    }

    /// Writes them as members of the thread's object.
    pub fn write<W: Write>(&self, out: &mut W) -> io::Result<()> {
        let length = self.nodes.len();
        write!(out, r#""stackTable":{{"length":{length},"frame":"#)?;
        array(out, self.node_frames.iter().copied(), integer)?;
        out.write_all(br#","prefix":"#)?;
        array(out, &self.nodes, |out, (parent, _)| match parent {
            Some(parent) => integer(out, *parent),
            None => out.write_all(b"null"),
        })?;

        let stacks = self.stacks;
        let frames = self.frames.iter();
        let frames: Vec<&Frame> = frames.map(|it| &stacks.frames[it.0 as usize]).collect();
        // The profiler sums by function, whose source file is that of its first frame.
        let (mut functions, mut files) = (Set::default(), Vec::new());
        let mut strings = Set::<String>::default();
        let mut string = |text: String| strings.insert_full(text).0;
        let mut function = |frame: &&Frame| {
            let own = &stacks.functions[frame.function as usize];
            let key = (string(text::label(stacks, own)), own.binary);
            let (index, is_new) = functions.insert_full(key);
            if is_new {
                files.push(frame.file.as_deref().map(|it| string(text(it).into())));
            }
            index
        };
        let frame_functions: Vec<usize> = frames.iter().map(&mut function).collect();
        let kind = |frame: &&Frame| stacks.functions[frame.function as usize].kind;
        // It holds 32 bits, and has -1 for none.
        let address = |frame: &&Frame| i32::try_from(frame.address).ok().filter(|it| *it > 0);
        let line = |frame: &&Frame| (frame.line > 0).then_some(frame.line);
        let count = frames.len();
        let frame_table = json!({
            "length": count,
            "func": frame_functions,
            "category": Vec::from_iter(frames.iter().map(kind).map(super::category)),
            "subcategory": vec![0; count],
            "address": Vec::from_iter(frames.iter().map(|it| address(it).unwrap_or(-1))),
            "inlineDepth": Vec::from_iter(self.frames.iter().map(|(_, depth)| depth)),
            "line": Vec::from_iter(frames.iter().map(line)),
            "column": vec![(); count],
            "nativeSymbol": vec![(); count],
            "innerWindowID": vec![0; count],
        });

        let mut binaries = Set::default();
        let mut resource = |binary| binaries.insert_full(binary).0 as i64;
        let resources = functions.iter().map(|it| it.1.map_or(-1, &mut resource));
        let count = functions.len();
        let function_table = json!({
            "length": count,
            "name": Vec::from_iter(functions.iter().map(|(name, _)| name)),
            "resource": Vec::from_iter(resources),
            "fileName": files,
            "isJS": vec![false; count],
            "relevantForJS": vec![false; count],
            "lineNumber": vec![(); count],
            "columnNumber": vec![(); count],
        });

        let name = |binary: &u32| string(text(&stacks.binaries[*binary as usize].name).into());
        let resource_table = json!({
            "length": binaries.len(),
            "lib": Vec::from_iter(&binaries),
            "name": Vec::from_iter(binaries.iter().map(name)),
            "host": vec![(); binaries.len()],
            "type": vec![LIBRARY; binaries.len()],
        });
        write!(
            out,
            concat!(
                r#"}},"frameTable":{},"funcTable":{},"resourceTable":{},"stringArray":{},"#,
                r#""nativeSymbols":{{"length":0,"address":[],"functionSize":[],"libIndex":[],"name":[]}}"#
            ),
            frame_table,
            function_table,
            resource_table,
            json!(Vec::from_iter(&strings)),
        )
    }
}
