// The page. Text from the recording only ever becomes a text node.

const HTML = "http://www.w3.org/1999/xhtml", SVG = "http://www.w3.org/2000/svg";
const ROW = 18, NARROWEST = 0.5, PADDING = 4, HOTTEST = 100, LONG_NAME = 80, LONGEST_NAME = 300;

function element(space, tag, attributes, ...children) {
  const made = document.createElementNS(space, tag);
  for (const name in attributes) made.setAttribute(name, attributes[name]);
  if (children.length) made.append(...children.filter(Boolean));
  return made;
}
const html = element.bind(null, HTML), svg = element.bind(null, SVG);

const data = JSON.parse(document.getElementById("data").textContent);
const profile = new Profile(data);
const { colours } = data;
const state = {
  inverted: data.inverted, grouping: data.perThread ? "thread" : "name", thread: END, cpu: "both",
  side: 0, normalized: data.normalized, range: null, zoom: [], search: "",
};

const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(part < whole / 10 ? 2 : 1)}%`;
const counted = (count) => `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const amount = (weight) => (data.isTime ? formatTime(weight) : `${compact.format(weight)} events`);
const labelOf = (box) => profile.labels[box.label] ?? { name: "all", colour: colours.thread };
const swatch = (colour) => html("i", { style: `background:${colour}` });

/** A name without its parameters and template arguments, and then with ever fewer scopes. */
function shortNames({ name, plain = name }) {
  const scopes = plain.slice(0, 2000).replace(/^<([^<>]*?)( as [^<>]*)?>::/, "$1::").split(/::(?=.)/);
  return scopes.map((_, dropped) => scopes.slice(dropped).join("::"));
}

function fit(label, room) {
  if (label.name.length <= room) return label.name;
  const names = (label.shorter ??= shortNames(label));
  return names.find((name) => name.length <= room) ?? `${names.at(-1).slice(0, room - 1)}…`;
}

// What is stale, each of which implies those after it.
const RANGE = 0, TREE = 1, ZOOM = 2, PICTURE = 3, NOTHING = 4;
let stale = NOTHING, tree, focus, foundLabels, foundEntries, activityKey, drawnView;

/** Changes the state, and draws once before the next frame. */
function change(level, changes) {
  Object.assign(state, changes);
  if (stale === NOTHING) requestAnimationFrame(refresh);
  stale = Math.min(stale, level);
}

function choice(key, title, options, parse = String) {
  const select = html("select", { id: key, title }, ...options.map(([value, text]) => html("option", { value }, text)));
  select.onchange = () => change(TREE, { [key]: parse(select.value), zoom: key === "grouping" ? [] : state.zoom });
  select.show = () => (select.value = state[key]);
  return select;
}

function toggle(key, text, title) {
  const button = html("button", { id: key, title }, text);
  button.onclick = () => change(TREE, { [key]: !state[key], zoom: key === "inverted" ? [] : state.zoom });
  button.show = () => button.setAttribute("aria-pressed", state[key]);
  return button;
}

function threadChoices() {
  const weights = new Map();
  profile.threads.forEach((thread, entry) => weights.set(thread, (weights.get(thread) ?? 0) + profile.allWeights[entry]));
  return [...weights].sort((a, b) => b[1] - a[1]).slice(0, 1000).map(([thread]) => [thread, profile.labels[thread].name]);
}

function legend() {
  const kinds = new Set(profile.labels.map(({ kind }) => kind));
  const shown = data.baseline
    ? [["more", "more than in the baseline"], ["less", "less"], ["same", "within sampling noise"]]
    : data.kinds.filter(([kind]) => kinds.has(kind));
  return shown.map(([kind, text]) => html("span", {}, swatch(colours[kind]), text));
}

const threads = threadChoices();
const controls = [
  toggle("inverted", "Inverted", "Start from the functions that were running, and show their callers (i)"),
  choice("grouping", "What the stacks are split by", [
    ["name", "By thread name"], ...(data.baseline ? [] : [["thread", "By thread"]]), ["none", "Threads merged"],
  ]),
  threads.length > 1 && choice("thread", "Show one thread", [[END, "All threads"], ...threads], Number),
  profile.flags.some((flags) => flags & OFF_CPU) &&
    choice("cpu", "Which time counts", [["both", "On and off CPU"], ["on", "On CPU"], ["off", "Off CPU"]]),
  data.baseline && choice("side", "Only the baseline's widths show what has gone", [[0, "New widths"], [1, "Baseline widths"]], Number),
  data.baseline && toggle("normalized", "Compare shares", "Scale the baseline to the same total"),
].filter(Boolean);
const search = html("input", { id: "search", type: "search", placeholder: "Search: text or regex", "aria-label": "Search", spellcheck: false });
const reset = html("button", { id: "reset", title: "Clear the zoom, the search and the range" }, "Reset");
const [found, summary] = ["found", "summary"].map((id) => html("span", { id }));
const [hottest, tip] = ["hottest", "tip"].map((id) => html("div", { id }));
const nothing = html("p", { id: "nothing" }, "No samples here. Choose another range or thread.");
const boxes = svg("svg", { id: "boxes" });
const scroller = html("div", { id: "scroller" }, boxes, nothing);
const canvas = data.timeline && html("canvas", { id: "timeline", title: "Drag to choose a range; click to clear it" });
const timeline = canvas && new Timeline(canvas, data.timeline, (range) => change(RANGE, { range }));
const app = html("div", { id: "app" },
  html("header", {}, html("h1", { title: data.title }, data.title), html("span", { id: "about" }, data.about), summary),
  html("nav", {}, search, found, ...controls, reset),
  canvas,
  html("main", {}, scroller, hottest),
  html("footer", {}, ...legend(), html("span", { id: "keys" }, "Click to zoom · Esc to go back · / to search · i to invert")),
  tip,
);

function passes(entry) {
  const isOff = (profile.flags[entry] & OFF_CPU) !== 0;
  return (state.thread === END || profile.threads[entry] === state.thread) && state.cpu !== (isOff ? "on" : "off");
}

/** A part of the time can only be compared in shares. */
const baselineScale = () => (state.normalized || state.range ? tree.root.weight[0] / (tree.root.weight[1] || 1) : 1);

/** As `Change` in perf-analysis has it. */
function difference({ weight, samples }) {
  const { root } = tree;
  const scale = baselineScale();
  const worth = (side) => weight[side] / samples[side] || root.weight[side] / root.samples[side] || 1;
  const before = weight[1] * scale, growth = weight[0] - before;
  const noise = 3 * Math.sqrt((samples[0] + samples[1]) * worth(0) * worth(1) * scale);
  return { before, growth, isNoise: Math.abs(growth) <= noise, strength: Math.abs(growth) / Math.max(before, weight[0]) };
}

function fill(box) {
  const { colour, kind } = labelOf(box);
  if (!data.baseline) return box.waited === box.weight[0] && kind && !["thread", "cut", "off"].includes(kind) ? colours.waiting : colour;
  const { growth, isNoise, strength } = difference(box);
  const pale = Math.round(215 - 110 * strength);
  return isNoise ? colours.same : growth > 0 ? `rgb(255,${pale},${pale})` : `rgb(${pale},${pale + 25},255)`;
}

/** Each box that is wide enough, with its place. Those that lead to the focus span the page. */
function layOut(width) {
  const scale = width / focus.weight[state.side], placed = [], pending = [[focus, 0, width]];
  for (let box = focus.parent; box; box = box.parent) placed.push([box, 0, width]);
  while (pending.length) {
    let [box, x] = placed[placed.push(pending.pop()) - 1];
    for (const child of tree.children(box)) {
      const size = child.weight[state.side] * scale;
      if (size >= NARROWEST) pending.push([child, x, size]);
      x += size;
    }
  }
  return placed;
}

function drawBoxes() {
  const width = scroller.clientWidth - 2 * parseFloat(getComputedStyle(scroller).paddingLeft);
  const placed = focus.weight[state.side] ? layOut(width) : [];
  const rowsOver = (least) => placed.reduce((most, [box, , size]) => (size > least ? Math.max(most, box.depth + 1) : most), 0);
  const rows = rowsOver(0);
  const drawn = document.createDocumentFragment();
  for (const [box, x, size] of placed) {
    const y = (state.inverted ? box.depth : rows - 1 - box.depth) * ROW;
    const look = foundLabels?.[box.label] ? "found" : foundLabels || box.depth < focus.depth ? "dim" : "";
    const rect = svg("rect", { x, y, width: size > 3 ? size - 1 : size, height: ROW - 1, fill: fill(box) });
    if (size > 6) rect.setAttribute("rx", 2);
    if (look) rect.setAttribute("class", look);
    drawn.append(Object.assign(rect, { box }));
    const room = Math.floor((size - 2 * PADDING) / letterWidth);
    if (room >= 3) drawn.append(svg("text", { x: x + PADDING, y: y + 12.5, class: look === "dim" ? look : "" }, fit(labelOf(box), room)));
  }
  // Scrolling is measured from the root's end, which stays where it is as the picture changes.
  const flip = (distance) => (state.inverted ? distance : scroller.scrollHeight - scroller.clientHeight - distance);
  let distance = flip(scroller.scrollTop);
  boxes.classList.toggle("inverted", state.inverted);
  boxes.setAttribute("width", width);
  boxes.setAttribute("height", rows * ROW);
  boxes.replaceChildren(drawn);
  nothing.hidden = rows > 0;
  const view = JSON.stringify([state.inverted, state.grouping, state.zoom]);
  if (view !== drawnView) {
    // A long trunk would fill the window, so it gives way to the branches that are wide enough to read.
    const fitting = Math.floor(scroller.clientHeight / ROW) - 1;
    distance = ROW * Math.max(0, Math.min(rowsOver(width / 30) - fitting, rowsOver(width * 0.8) - 3));
  }
  drawnView = view;
  scroller.scrollTop = flip(distance);
}

function listHottest() {
  const whole = tree.root.weight[state.side];
  const row = (attributes, own, total, ...name) =>
    html("div", attributes, html("span", { class: "number" }, own), html("span", { class: "number faint" }, total), html("span", { class: "name" }, ...name));
  const others = data.baseline && new Map(tree.hottest(focus, 1 - state.side, Infinity).map(({ label, own }) => [label, own]));
  const growth = (label, own) => {
    const [now, before] = state.side ? [others.get(label) ?? 0, own] : [own, others.get(label) ?? 0];
    const part = now - before * baselineScale(), text = percent(Math.abs(part), tree.root.weight[1] * baselineScale());
    return html("span", { class: part > 0 ? "more" : "less" }, `${part < 0 ? "−" : "+"}${text}`);
  };
  const rows = tree.hottest(focus, state.side, HOTTEST).map(({ label, own, total, waits }) => {
    const it = profile.labels[label], second = data.baseline ? growth(label, own) : percent(total, whole);
    const made = row({ title: it.name }, percent(own, whole), second, !data.baseline && swatch(waits ? colours.waiting : it.colour), fit(it, 28));
    made.label = label;
    const exactly = `^${it.name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
    made.onclick = () => find(state.search === exactly ? "" : exactly);
    return made;
  });
  hottest.replaceChildren(row({ class: "heading" }, "Self", data.baseline ? "Change" : "Total", "Function"), ...rows);
}

function describe() {
  const { root } = tree, { side, range } = state;
  const times = range?.map((slice) => formatTime(slice * data.timeline.step, 4)).join(" to ");
  summary.textContent = `${range ? `${times}: ` : ""}${counted(root.samples[side])}, ${amount(root.weight[side])}`;
  found.textContent = "";
  if (foundEntries) {
    const weight = tree.entriesOf(root, side).reduce((sum, entry) => sum + foundEntries[entry] * profile.weights[entry], 0);
    found.textContent = weight ? `Found in ${percent(weight, root.weight[side])}, ${amount(weight)}` : "Not found";
  }
  controls.forEach((control) => control.show());
  reset.disabled = !(state.search || range || state.zoom.length);
}

function drawTimeline() {
  const key = JSON.stringify([state.thread, state.cpu, state.search]);
  if (key !== activityKey) {
    // Waits would bury the work, so they are drawn only when they are all that counts.
    const isOff = state.cpu === "off" || profile.flags.every((flags) => flags & OFF_CPU);
    const shown = (entry) => passes(entry) && (isOff || !(profile.flags[entry] & OFF_CPU));
    timeline.layers = [[isOff ? "--waits" : "--bars", profile.activity(shown)]];
    if (foundEntries) timeline.layers.push(["--found", profile.activity((entry) => foundEntries[entry] && shown(entry))]);
  }
  activityKey = key;
  timeline.range = state.range;
  timeline.draw();
}

function refresh() {
  const level = stale;
  stale = NOTHING;
  if (level <= RANGE) profile.setRange(state.range);
  if (level <= TREE) tree = new Tree(profile, state, passes);
  if (level <= ZOOM) {
    focus = tree.follow(state.zoom, state.side);
    listHottest();
  }
  for (const row of hottest.children) row.classList.toggle("found", Boolean(foundLabels?.[row.label]));
  tip.hidden = true;
  describe();
  drawBoxes();
  if (timeline) drawTimeline();
}

function find(text) {
  search.value = text;
  foundLabels = text ? profile.search(text) : null;
  foundEntries = foundLabels && profile.entriesWith(foundLabels);
  change(PICTURE, { search: text });
}

const earlierZooms = [];

function zoomTo(box) {
  const zoom = [];
  for (; box.parent; box = box.parent) zoom.unshift(box.label);
  if (String(zoom) === String(state.zoom)) return;
  earlierZooms.push(state.zoom);
  if (!zoom.length || !state.zoom.length) earlierZooms.length = 0;
  change(ZOOM, { zoom });
}

function tipLines(box) {
  const { name, abridged = name, binary, kind } = labelOf(box), { side } = state, weight = box.weight[side];
  const own = tree.children(box).reduce((rest, child) => rest - child.weight[side], weight);
  const share = (part) => `${percent(part, tree.root.weight[side])}, ${amount(part)}`;
  const origin = [binary, kind !== "user" && data.kinds.find(([it]) => it === kind)?.[1]].filter(Boolean).join(" · ");
  const isLong = name.length > LONG_NAME && abridged !== name;
  const cut = (text) => (text.length > LONGEST_NAME ? `${text.slice(0, LONGEST_NAME)}…` : text);
  const lines = [
    html("b", {}, cut(isLong ? abridged : name)),
    origin && html("span", { class: "faint" }, origin),
    `Total ${share(weight)}, ${counted(box.samples[side])}`,
    !state.inverted && own > 0 && `Self ${share(own)}`,
    box.depth > focus.depth && focus.parent && `${percent(weight, focus.weight[side])} of the zoomed box`,
    !side && box.waited > 0 && `Off CPU ${share(box.waited)}`,
  ];
  if (data.baseline) {
    const { before, growth, isNoise } = difference(box);
    const relative = before ? `${growth < 0 ? "−" : "+"}${percent(Math.abs(growth), before)}` : "new";
    lines.push(`From ${amount(before)} to ${amount(box.weight[0])}: ${relative}${isNoise ? ", within noise" : ""}`);
  }
  if (isLong) lines.push(html("span", { class: "faint" }, cut(name)));
  return lines.filter(Boolean).map((line) => html("div", {}, line));
}

boxes.onclick = ({ target }) => target.box && zoomTo(target.box);
boxes.onpointerleave = () => (tip.hidden = true);
boxes.onpointermove = ({ target, clientX, clientY }) => {
  if ((tip.hidden = !target.box || stale !== NOTHING)) return;
  tip.replaceChildren(...tipLines(target.box));
  const x = Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 8));
  const y = clientY + 18 + tip.offsetHeight < innerHeight ? clientY + 18 : Math.max(0, clientY - 12 - tip.offsetHeight);
  tip.style.transform = `translate(${x}px, ${y}px)`;
};
search.oninput = () => find(search.value);
reset.onclick = () => {
  find("");
  change(RANGE, { range: null, zoom: [] });
};
addEventListener("resize", () => change(PICTURE));
addEventListener("keydown", (event) => {
  const { key, target } = event, isModified = event.ctrlKey || event.metaKey || event.altKey;
  const isTyping = target === search || target.localName === "select";
  if (key === "Escape") {
    search.blur();
    if (state.search && (target === search || !state.zoom.length)) find("");
    else if (state.zoom.length) change(ZOOM, { zoom: earlierZooms.pop() ?? [] });
    else change(RANGE, { range: null });
  } else if (isModified ? key === "f" : key === "/" && !isTyping) {
    search.focus();
    search.select();
  } else if (key === "i" && !isModified && !isTyping) {
    controls[0].click();
  } else {
    return;
  }
  event.preventDefault();
});

// In an SVG file, the page takes the place of the still picture.
if (document.body) {
  document.body.append(app);
} else {
  const root = document.documentElement;
  document.getElementById("still").replaceWith(svg("foreignObject", { width: "100%", height: "100%" }, app));
  root.removeAttribute("viewBox");
  root.setAttribute("width", "100%");
  root.setAttribute("height", "100%");
  // A browser would show the title as a tooltip over everything.
  app.setAttribute("title", "");
}
const letterWidth = boxes.appendChild(svg("text", {}, "x".repeat(100))).getComputedTextLength() / 100 || 7;
stale = RANGE;
refresh();
