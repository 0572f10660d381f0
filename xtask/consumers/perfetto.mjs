// node perfetto.mjs UI_DIR TRACE SQL...
// Runs queries in the WebAssembly trace processor of a Perfetto UI, and prints their text cells.
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";

const [ui, trace, ...queries] = process.argv.slice(2);
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

function sized(field, bytes) {
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(bytes.length)]), bytes]);
}

// The contents of each field with this number. The replies hold only varints and sized fields.
function fields(bytes, wanted) {
  const found = [];
  let at = 0;
  const number = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  };
  while (at < bytes.length) {
    const key = number();
    const size = key % 8 === 1 ? 8 : number();
    if (key % 8 === 0) continue;
    if (key >> 3 === wanted) found.push(bytes.subarray(at, at + size));
    at += size;
  }
  return found;
}

const within = (bytes, ...route) =>
  route.reduce((parts, field) => parts.flatMap((part) => fields(part, field)), [bytes]);

// The engine expects to be a web worker, which fetches its code synchronously.
const worker = {
  console: { log() {}, warn: console.error, error: console.error },
  performance, crypto, TextDecoder, TextEncoder, setTimeout, clearTimeout,
  WorkerGlobalScope: class {},
  location: { href: "" },
  XMLHttpRequest: class {
    open(_, name) { this.response = fs.readFileSync(path.join(ui, name)); }
    send() {}
  },
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(path.join(ui, "engine_bundle.js"), "utf8"), worker);
await new Promise(setImmediate);

let replies = [];
const port = { postMessage: (bytes) => replies.push(bytes) };
worker.onmessage({ data: port });
const Bytes = vm.runInContext("Uint8Array", worker);

function call(method, argument = Buffer.alloc(0)) {
  replies = [];
  port.onmessage({ data: new Bytes(sized(1, Buffer.concat([Buffer.from([16, method]), argument]))) });
  const reply = Buffer.concat(replies);
  const errors = [[5], [201, 2], [203, 2], [212, 1]].flatMap((route) => within(reply, 1, ...route));
  if (errors.some((error) => error.length > 0)) throw new Error(errors.join("\n"));
  return reply;
}

const bytes = fs.readFileSync(trace);
for (let at = 0; at < bytes.length; at += 1 << 22) {
  call(APPEND, sized(101, bytes.subarray(at, at + (1 << 22))));
}
call(FINALIZE);
for (const query of queries) {
  for (const cells of within(call(QUERY, sized(103, sized(1, Buffer.from(query)))), 1, 203, 3, 5)) {
    process.stdout.write(cells.toString().replaceAll("\0", "\n"));
  }
}
