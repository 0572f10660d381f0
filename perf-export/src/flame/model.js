// The profile as the page holds it: entries, each a stack of one thread, and a tree that is split only where it is seen.

/** Gives the numbers that `Numbers` in data.rs wrote, one at a call. */
function numberReader(text) {
  const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const values = new Uint8Array(128);
  [...DIGITS].forEach((digit, value) => (values[digit.charCodeAt(0)] = value));
  let at = 0;
  return () => {
    for (let number = 0, scale = 1; ; scale *= 32) {
      const value = values[text.charCodeAt(at++)];
      number += (value & 31) * scale;
      if (!(value & 32)) return number;
    }
  };
}

const END = -1;
const IN_BASELINE = 1;
const OFF_CPU = 2;

/** An abridged name without the marks of what it lacks. */
const plainName = (abridged) => abridged.replace(/(::)?<…>|(?<!operator)\(…?\)( const)?|\(anonymous namespace\)::/g, "");

class Profile {
  constructor(data) {
    this.labels = data.labels.map(([name, binary, kind, colour, abridged]) => {
      const plain = abridged ? plainName(abridged) : name;
      return { name, abridged: abridged ?? name, plain, binary: data.binaries[binary], kind, colour };
    });
    this.unit = data.unit;
    this.readEntries(data);
    if (data.timeline) this.readCells(data.timeline);
    // The figures of each entry within the chosen time.
    this.samples = this.allSamples;
    this.weights = this.allWeights;
  }

  readWeight(next, samples) {
    const folded = next();
    return samples * this.unit + (folded % 2 ? -(folded + 1) / 2 : folded / 2);
  }

  readEntries({ entries, entryCount, frameCount }) {
    const next = numberReader(entries);
    const column = (Type) => new Type(entryCount);
    this.count = entryCount;
    [this.starts, this.lengths, this.names, this.threads] = Array(4).fill(Int32Array).map(column);
    [this.allSamples, this.allWeights, this.flags] = [Float64Array, Float64Array, Uint8Array].map(column);
    const frames = (this.frames = new (this.labels.length > 0xffff ? Uint32Array : Uint16Array)(frameCount));
    for (let entry = 0, start = 0, end = 0; entry < entryCount; entry++) {
      const shared = next(), more = next();
      if (more > 0) {
        frames.copyWithin(end, start, start + shared);
        start = end;
        for (end += shared; end < start + shared + more; end++) frames[end] = next();
      }
      this.starts[entry] = start;
      this.lengths[entry] = shared + more;
      this.names[entry] = next();
      this.threads[entry] = next();
      this.flags[entry] = next();
      this.allSamples[entry] = next();
      this.allWeights[entry] = this.readWeight(next, this.allSamples[entry]);
    }
  }

  /** A cell is what one entry has in one slice of time. */
  readCells({ cells, cellCount, slices }) {
    const next = numberReader(cells);
    this.sliceStarts = new Int32Array(slices + 1);
    this.cellEntries = new Int32Array(cellCount);
    this.cellSamples = new Float64Array(cellCount);
    this.cellWeights = new Float64Array(cellCount);
    for (let slice = 0, cell = 0; slice < slices; slice++) {
      const end = (this.sliceStarts[slice + 1] = cell + next());
      for (let entry = 0; cell < end; cell++) {
        this.cellEntries[cell] = entry += next();
        this.cellSamples[cell] = next();
        this.cellWeights[cell] = this.readWeight(next, this.cellSamples[cell]);
      }
    }
  }

  /** Counts only the slices from `range[0]` up to `range[1]`, or all if it is null. The baseline stays whole. */
  setRange(range) {
    const fresh = (all) => (range ? all.map((value, entry) => (this.flags[entry] & IN_BASELINE ? value : 0)) : all);
    this.samples = fresh(this.allSamples);
    this.weights = fresh(this.allWeights);
    if (!range) return;
    for (let cell = this.sliceStarts[range[0]]; cell < this.sliceStarts[range[1]]; cell++) {
      this.samples[this.cellEntries[cell]] += this.cellSamples[cell];
      this.weights[this.cellEntries[cell]] += this.cellWeights[cell];
    }
  }

  /** The weight in each slice of the entries that pass. */
  activity(passes) {
    const passing = Uint8Array.from(this.flags, (_, entry) => passes(entry));
    const sums = new Float64Array(this.sliceStarts.length - 1);
    for (let slice = 0; slice < sums.length; slice++) {
      for (let cell = this.sliceStarts[slice]; cell < this.sliceStarts[slice + 1]; cell++) {
        if (passing[this.cellEntries[cell]]) sums[slice] += this.cellWeights[cell];
      }
    }
    return sums;
  }

  /** For each label, whether it is found: as plain text if that finds any, and else as a regular expression. */
  search(text) {
    const lower = text.toLowerCase(), spellings = ({ name, abridged, plain }) => (name === abridged ? [name] : [name, abridged, plain]);
    const plain = Uint8Array.from(this.labels, (it) => spellings(it).some((name) => name.toLowerCase().includes(lower)));
    if (plain.includes(1)) return plain;
    try {
      const pattern = new RegExp(text, "i");
      return Uint8Array.from(this.labels, (it) => spellings(it).some((name) => pattern.test(name)));
    } catch {
      return plain;
    }
  }

  /** For each entry, whether any of its labels is marked. */
  entriesWith(marked) {
    return Uint8Array.from(this.starts, (start, entry) => {
      for (let at = start + this.lengths[entry] - 1; at >= start; at--) if (marked[this.frames[at]]) return 1;
      return marked[this.names[entry]] | marked[this.threads[entry]];
    });
  }
}

/** The boxes of one view. A box owns a stretch of `order`. */
class Tree {
  constructor(profile, { inverted, grouping }, passes) {
    Object.assign(this, { profile, inverted });
    this.first = grouping === "thread" ? profile.threads : grouping === "name" && !inverted ? profile.names : null;
    this.last = grouping === "name" && inverted ? profile.names : null;
    const all = new Int32Array(profile.count).map((_, entry) => entry);
    this.order = all.filter((entry) => profile.weights[entry] > 0 && passes(entry));
    this.steps = new Int32Array(this.order.length);
    this.places = new Int32Array(profile.labels.length + 1);
    this.root = this.box(END, null, 0, this.order.length);
  }

  step(entry, depth) {
    const { frames, starts, lengths } = this.profile;
    if (this.first && depth-- === 0) return this.first[entry];
    const length = lengths[entry];
    if (depth < length) return frames[starts[entry] + (this.inverted ? length - 1 - depth : depth)];
    return this.last && depth === length ? this.last[entry] : END;
  }

  /** `weight` and `samples` are of the profile, and then of the baseline. */
  box(label, parent, start, end) {
    const { flags, weights, samples } = this.profile;
    const box = { label, parent, start, end, depth: parent ? parent.depth + 1 : 0, weight: [0, 0], samples: [0, 0], waited: 0 };
    for (let at = start; at < end; at++) {
      const entry = this.order[at], side = flags[entry] & IN_BASELINE;
      box.weight[side] += weights[entry];
      box.samples[side] += samples[entry];
      if (flags[entry] === OFF_CPU) box.waited += weights[entry];
    }
    return box;
  }

  /** In the order of their names. */
  children(box) {
    return (box.children ??= this.split(box));
  }

  split(box) {
    const { order, steps, places } = this, { start, end, depth } = box;
    const seen = [];
    for (let at = start; at < end; at++) {
      const key = (steps[at] = this.step(order[at], depth) + 1);
      if (places[key]++ === 0) seen.push(key);
    }
    if (seen.length === 1) {
      places[seen[0]] = 0;
      return seen[0] ? [{ ...box, label: seen[0] - 1, parent: box, depth: depth + 1 }] : [];
    }
    let next = start;
    const stretches = seen.sort((a, b) => a - b).map((key) => {
      const from = next;
      next += places[key];
      places[key] = from;
      return [key, from, next];
    });
    order.slice(start, end).forEach((entry, index) => (order[places[steps[start + index]]++] = entry));
    for (const key of seen) places[key] = 0;
    return stretches.filter(([key]) => key).map(([key, from, to]) => this.box(key - 1, box, from, to));
  }

  /** The deepest box along these labels that has weight on this side. */
  follow(labels, side) {
    let box = this.root;
    for (const label of labels) {
      const child = this.children(box).find((it) => it.label === label);
      if (!child?.weight[side]) break;
      box = child;
    }
    return box;
  }

  entriesOf(box, side) {
    return this.order.subarray(box.start, box.end).filter((entry) => (this.profile.flags[entry] & IN_BASELINE) === side);
  }

  /** The functions with the most weight of their own under a box, with their totals. */
  hottest(box, side, count) {
    const { labels, frames, starts, lengths, weights, flags } = this.profile;
    const [own, total, waited] = [0, 1, 2].map(() => new Float64Array(labels.length));
    const counted = new Int32Array(labels.length).fill(END);
    for (const entry of this.entriesOf(box, side)) {
      // The last frame of a wait is only its mark.
      const last = starts[entry] + lengths[entry] - (flags[entry] & OFF_CPU ? 2 : 1);
      own[frames[last]] += weights[entry];
      if (flags[entry] & OFF_CPU) waited[frames[last]] += weights[entry];
      for (let at = starts[entry]; at <= last; at++) {
        if (counted[frames[at]] !== entry) total[frames[at]] += weights[entry];
        counted[frames[at]] = entry;
      }
    }
    const busy = [...own.keys()].filter((label) => own[label] > 0).sort((a, b) => own[b] - own[a]);
    return busy.slice(0, count).map((label) => ({ label, own: own[label], total: total[label], waits: waited[label] === own[label] }));
  }
}
