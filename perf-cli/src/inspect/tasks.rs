//! `report --tasks` and `--mmaps`: the tree of threads, and what each has mapped at the end.

use std::io::Write;

use foldhash::{HashMap, HashSet};
use perf_format::record::{Mmap, ThreadId};
use perf_format::{Body, CpuMode, Reader, RecordKind};
use perf_session::{Images, Item, Mapping, Outcome, Records, Session, Thread};

use super::Inspection;
use crate::compat::Release;
use crate::terminal::Output;
use crate::text::record::permissions;
use crate::text::{put, putf};

const HEADING: &str = "#      pid      tid     ppid  comm\n";
const IDLE: i32 = 0;
const NONE: i32 = -1;

/// A thread's own id and its parent's.
type Link = (i32, i32);

pub fn print(
    out: &mut Output,
    reader: Reader,
    job: &Inspection<'_>,
    mmaps: bool,
) -> anyhow::Result<Outcome> {
    let mut kinds = vec![RecordKind::COMM, RecordKind::FORK];
    kinds.extend(
        [RecordKind::MMAP, RecordKind::MMAP2]
            .into_iter()
            .filter(|_| mmaps),
    );
    let mut settings = job.settings.clone();
    (settings.records, settings.keep_exited) = (Records::Only(kinds), true);
    let (described, outcome) = Session::new(reader, settings).fold(HashSet::default, note_threads);

    // As in perf, a thread that only samples mention is not listed.
    let is_described = |tid| tid == IDLE || described.iter().any(|tids| tids.contains(&tid));
    let threads = outcome.threads.iter();
    let threads: Vec<&Thread> = threads
        .filter(|thread| !thread.replaced && is_described(thread.tid))
        .collect();
    let links: Vec<Link> = threads
        .iter()
        .map(|thread| (thread.tid, thread.parent_tid))
        .collect();
    let release = job.context.compat.release;
    out.write_all(HEADING.as_bytes())?;
    let text = &mut Vec::new();
    for (index, level) in tree(&links, release) {
        let Thread {
            pid,
            tid,
            parent_tid,
            comm,
            ..
        } = threads[index];
        text.clear();
        putf!(
            text,
            "  {pid:8} {tid:8} {parent_tid:8} |{}",
            " ".repeat(level)
        );
        let indent = " ".repeat(text.len());
        put!(text, comm[..], "\n");
        for mapping in threads[index].mappings().filter(|_| mmaps) {
            put!(text, indent);
            mapping_line(text, mapping, &outcome.images, release);
        }
        out.write_all(text)?;
    }
    Ok(outcome)
}

fn note_threads(tids: &mut HashSet<i32>, item: &Item<'_>) {
    let record = item.record();
    if item.sample().is_some() {
        return;
    }
    let mut note = |ThreadId { pid, tid }| tids.extend([tid, if pid == NONE { tid } else { pid }]);
    match record.body(item.metadata()) {
        Ok(Body::Comm(comm)) => note(comm.thread),
        Ok(Body::Fork(task)) => [task.parent, task.thread].into_iter().for_each(note),
        Ok(Body::Mmap(mmap))
            if !matches!(record.cpu_mode(), CpuMode::Kernel | CpuMode::GuestKernel) =>
        {
            note(mmap.thread)
        }
        _ => {}
    }
}

/// The index and indentation of each thread, every one followed by its descendants.
fn tree(links: &[Link], release: Release) -> Vec<(usize, usize)> {
    let old = release == Release::V6_1;
    let by_tid: HashMap<i32, usize> = links.iter().map(|link| link.0).zip(0..).collect();
    let parent_of = |index: usize| {
        let (_, parent) = links[index];
        by_tid
            .get(&parent)
            .copied()
            .filter(|_| parent > IDLE || (old && parent == IDLE))
    };
    let mut order: Vec<usize> = (0..links.len()).collect();
    if old {
        order = in_hash_order(links, parent_of);
    } else {
        order.sort_by_key(|&index| (links[index].0 != IDLE, links[index].1, links[index].0));
    }
    let mut children = vec![Vec::new(); links.len()];
    for &index in order.iter().rev() {
        if let Some(parent) = parent_of(index) {
            children[parent].push(index);
        }
    }
    // Reused ids can make threads their own ancestors. Those have no root, and come last.
    let roots = order.iter().filter(|index| parent_of(**index).is_none());
    let (mut rows, mut listed) = (Vec::new(), vec![false; links.len()]);
    for &root in roots.chain(&order) {
        let mut waiting = vec![(root, usize::from(!old && links[root].0 > IDLE))];
        while let Some((index, level)) = waiting.pop() {
            if !std::mem::replace(&mut listed[index], true) {
                rows.push((index, level));
                waiting.extend(children[index].iter().map(|child| (*child, level + 1)));
            }
        }
    }
    rows
}

/// perf 6.1 goes through its hash table, and places a thread when it meets it or a descendant.
fn in_hash_order(links: &[Link], parent_of: impl Fn(usize) -> Option<usize>) -> Vec<usize> {
    const BUCKETS: u32 = 256;
    let mut table: Vec<usize> = (0..links.len()).collect();
    table.sort_by_key(|&index| (links[index].0.cast_unsigned() % BUCKETS, links[index].0));
    let (mut order, mut met) = (Vec::new(), vec![false; links.len()]);
    for index in table {
        let lineage = std::iter::successors(Some(index), |index| parent_of(*index));
        order.extend(lineage.take_while(|index| !std::mem::replace(&mut met[*index], true)));
    }
    order
}

fn mapping_line(out: &mut Vec<u8>, mapping: &Mapping, images: &Images, release: Release) {
    let image = images.get(mapping.image);
    // perf 6.12 and 7.3 call a mapping shared if it has any flag, and so every private one.
    let access = permissions(mapping.prot, mapping.flags & Mmap::MAP_SHARED != 0);
    putf!(out, "  {:x}-{:x} ", mapping.start, mapping.end);
    put!(
        out,
        access[..],
        format_args!(" {:08x} ", mapping.file_offset)
    );
    let inode = mapping
        .inode
        .filter(|_| !image.name().starts_with(b"[vdso"));
    match (inode, image.build_id()) {
        (Some(inode), _) => put!(out, inode.number),
        _ if release < Release::V7_3 => put!(out, "0"),
        (None, Some(id)) => putf!(out, "{id}"),
        (None, None) => {}
    }
    put!(out, " ", image.name(), "\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(links: &[Link], release: Release) -> Vec<(i32, usize)> {
        let rows = tree(links, release).into_iter();
        rows.map(|(index, level)| (links[index].0, level)).collect()
    }

    #[test]
    fn children_follow_their_parent() {
        let links = [(9, -1), (257, 5), (0, -1), (5, -1), (7, 5), (8, 7)];
        assert_eq!(
            rows(&links, Release::V7_3),
            [(0, 0), (5, 1), (7, 2), (8, 3), (257, 2), (9, 1)]
        );
        assert_eq!(
            rows(&links, Release::V6_1),
            [(0, 0), (5, 0), (257, 1), (7, 1), (8, 2), (9, 0)]
        );
    }

    #[test]
    fn threads_in_a_cycle_are_listed_once() {
        assert_eq!(
            rows(&[(2, 3), (3, 2), (4, -1)], Release::V7_3),
            [(4, 1), (3, 1), (2, 2)]
        );
    }
}
