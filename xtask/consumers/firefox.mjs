// node firefox.mjs TOOLS_DIR PROFILE
// Loads a profile with the Firefox Profiler's own command line, and prints each function's samples.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const [tools, profile] = process.argv.slice(2);
const program = path.join(tools, "node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js");
const sessions = fs.mkdtempSync(path.join(os.tmpdir(), "ferf-"));
const options = { env: { ...process.env, PROFILER_CLI_SESSION_DIR: sessions }, maxBuffer: 1 << 30 };
const run = (...words) => execFileSync(process.execPath, [program, ...words], options);
const ask = (...words) => JSON.parse(run(...words, "--json", "--limit", "0"));

run("load", profile);
try {
  const threads = ask("thread", "list").threads.map((thread) => thread.threadHandle);
  const { functions } = ask("thread", "functions", "--include-idle", "--thread", threads.join(","));
  for (const { name, selfSamples } of functions) console.log(`${selfSamples}\t${name}`);
} finally {
  run("stop");
  fs.rmSync(sessions, { recursive: true });
}
