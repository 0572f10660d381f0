// What a reader does with a flame graph. The right answers follow from the recordings of mod.rs.
// Usage: node checks.mjs CHROMIUM DIRECTORY

import assert from "node:assert/strict";
import { join } from "node:path";
import { Browser } from "./browser.mjs";

/** CPU seconds that a million samples may take to open, and to answer any one action. */
const OPENING = 2, ANSWER = 0.5;

const [program, directory] = process.argv.slice(2);
const browser = await Browser.start(program);

const text = (id) => browser.ask((id) => document.getElementById(id).innerText, id);
const pointIn = (id, part = 0.5) =>
  browser.ask((id, part) => {
    const { x, y, width, height } = document.getElementById(id).getBoundingClientRect();
    return [x + width * part, y + height / 2];
  }, id, part);
const choose = (id, option) =>
  browser.ask((id, option) => {
    const select = document.getElementById(id);
    select.value = [...select.options].find(({ text }) => text.startsWith(option)).value;
    select.dispatchEvent(new Event("change"));
  }, id, option);
const selectRange = async (from, to) => browser.drag(await pointIn("timeline", from), await pointIn("timeline", to));

/** The boxes that have room for a name, with their widths in percent. */
const boxes = () =>
  browser.ask(() => {
    const whole = document.getElementById("boxes").getBoundingClientRect().width;
    return [...document.querySelectorAll("#boxes text")].map(({ textContent, previousSibling: rect }) => {
      const { x, y, width } = rect.getBoundingClientRect();
      const share = Math.round((200 * (width + 1)) / whole) / 2;
      return { name: textContent, share, y, point: [x + width / 2, y + 8], look: rect.getAttribute("class"), fill: rect.getAttribute("fill") };
    });
  });
const box = async (name) => (await boxes()).find((it) => it.name === name);
const shares = async (...names) => {
  const all = await boxes();
  return names.map((name) => all.filter((it) => it.name === name).reduce((sum, it) => sum + it.share, 0));
};

async function search(words) {
  await browser.press("/");
  await browser.type(words);
}

async function check(file, name, work) {
  try {
    await browser.open(join(directory, file));
    await work();
    assert.deepEqual(browser.faults.splice(0), []);
    console.log(`ok      ${file}: ${name}`);
  } catch (error) {
    console.log(`FAILED  ${file}: ${name}\n${error.stack}\n${browser.faults.splice(0).join("\n")}`);
    process.exitCode = 1;
  }
  await browser.screenshot(join(directory, `${file}-${name.replace(/\W+/g, "-")}.png`));
}

for (const file of ["phases.html", "phases.svg"]) {
  await check(file, "widths and tooltips", async () => {
    assert.deepEqual(await shares("server", "worker", "parse", "blur", "fill"), [87.5, 12.5, 50, 37.5, 12.5]);
    assert.equal(await text("summary"), "4,000 samples, 4 s");
    assert.match(await text("hottest"), /50.0%\s+50.0%\s+parse\s+37.5%\s+37.5%\s+blur/);
    await browser.hover((await box("blur")).point);
    assert.match(await text("tip"), /^blur\s+JIT\s+Total 37.5%, 1.5 s, 1,500 samples\s+Self 37.5%/);
  });

  await check(file, "zoom", async () => {
    await browser.click((await box("server")).point);
    assert.deepEqual(await shares("worker", "parse", "blur"), [0, 57, 43]);
    await browser.click((await box("draw")).point);
    assert.deepEqual(await shares("server", "parse", "blur"), [100, 0, 100]);
    await browser.press("Escape");
    assert.deepEqual(await shares("worker", "parse"), [0, 57]);
    await browser.click(await pointIn("reset"));
    assert.deepEqual(await shares("worker"), [12.5]);
  });

  await check(file, "search", async () => {
    for (const [words, answer] of [["(", /^Not found/], ["^(fill|parse)$", /62.5%/], ["a", /100.0%/], ["DRAW", /50.0%, 2 s/]]) {
      await search(words);
      assert.match(await text("found"), answer);
      if (words !== "DRAW") await browser.press("Escape");
    }
    assert.deepEqual((await boxes()).filter(({ look }) => look === "found").map(({ name }) => name), ["draw", "draw"]);
  });

  await check(file, "views", async () => {
    await choose("grouping", "Threads merged");
    assert.deepEqual([await shares("server"), (await box("draw")).share], [[0], 50]);
    await choose("grouping", "By thread name");
    await choose("thread", "worker");
    assert.deepEqual(await shares("fill", "blur"), [100, 0]);
    await choose("thread", "All");
    await browser.press("i");
    const [all, parse, load, fill] = await Promise.all(["all", "parse", "load", "fill"].map(box));
    assert.ok(all.y < parse.y && parse.y === fill.y && parse.y < load.y);
  });
}

await check("phases.html", "range", async () => {
  await selectRange(0.1, 0.4);
  assert.deepEqual(await shares("parse", "draw"), [100, 0]);
  // A drag within the range moves it.
  await selectRange(0.25, 0.75);
  assert.deepEqual(await shares("parse", "blur", "fill"), [0, 75, 25]);
  await browser.click(await pointIn("timeline", 0.1));
  assert.equal(await text("summary"), "4,000 samples, 4 s");
  await selectRange(0.25, 0.625);
  const [from, to, count] = (await text("summary")).replace(",", "").match(/[\d.]+ (samples|m?s)/g).map((it) => parseFloat(it) * (it.endsWith(" s") ? 1000 : 1));
  assert.ok(Math.abs(from - 1000) < 5 && Math.abs(to - 2500) < 5 && Math.abs(count - (to - from)) < 0.01, `${[from, to, count]}`);
});

await check("waits.html", "time off the CPU", async () => {
  assert.deepEqual(await shares("[off CPU]", "parse", "blur"), [50, 25, 25]);
  await choose("cpu", "On CPU");
  assert.deepEqual(await shares("read", "parse"), [0, 50]);
  await choose("cpu", "On and off");
  // The range has a part of the wait, though not its sample.
  await selectRange(0.125, 0.5);
  const [read] = await shares("read");
  assert.ok(Math.abs(read - 66.7) < 1, `${read}`);
});

await check("diff.html", "colours of a difference", async () => {
  assert.deepEqual([(await box("parse")).fill, (await box("blur")).fill], ["rgb(255,133,133)", "#e2e2de"]);
  assert.match(await text("hottest"), /Change\s+Function\s+50.0%\s+\+60.0%\s+parse/);
  await browser.hover((await box("parse")).point);
  assert.match(await text("tip"), /From 500 ms to 2 s: \+300.0%$/);
  await choose("side", "Baseline");
  assert.deepEqual(await shares("parse"), [20]);
  await browser.click(await pointIn("normalized"));
  assert.match((await box("blur")).fill, /,255\)$/);
});

for (const file of ["hostile.html", "hostile.svg"]) {
  await check(file, "names stay text", async () => {
    const tips = [];
    for (const { point } of await boxes()) {
      await browser.hover(point);
      tips.push((await text("tip")).split("\n")[0]);
    }
    const names = [
      "</script><script>window.hacked=1</script>", '<img src=x onerror="window.hacked=1">', "a;b 'c' \"d\" &amp; ]]><!-- \\ ${e}",
      "bell\\x07 escape\\x1b[31m bad\\xff\\xef\\xbf\\xbe", "__proto__", '<b>"\\x01\\xfe', "main", "all",
    ];
    assert.deepEqual(tips.sort(), names.sort());
    await search("<img");
    assert.match(await text("found"), /20.0%/);
    const page = await browser.ask(() => [window.hacked, document.title, document.querySelectorAll("script, img, parsererror").length]);
    assert.deepEqual(page, [null, "</title><script>window.hacked=1</script>", 2]);
  });
}

for (const file of ["million.html", "million.svg"]) {
  await check(file, "speed", async () => {
    const timed = async (name, limit, work) => {
      const before = name === "open" ? 0 : await browser.seconds();
      await work();
      await browser.ask(() => new Promise(requestAnimationFrame));
      const seconds = (await browser.seconds()) - before;
      console.log(`        ${name}: ${seconds.toFixed(2)} s`);
      assert.ok(seconds < limit, `${name} took over ${limit} s`);
    };
    await timed("open", OPENING, () => {});
    assert.match(await text("summary"), /^1,000,000 samples/);
    const { point } = (await boxes()).find(({ share, y }) => share < 30 && y > 200);
    await timed("zoom", ANSWER, () => browser.click(point));
    await timed("back", ANSWER, () => browser.press("Escape"));
    await timed("invert", ANSWER, () => browser.press("i"));
    await timed("invert again", ANSWER, () => browser.press("i"));
    await timed("search", ANSWER, () => search("function_17"));
    if (file.endsWith(".html")) await timed("range", ANSWER, () => selectRange(0.2, 0.7));
  });
}

await browser.close();
