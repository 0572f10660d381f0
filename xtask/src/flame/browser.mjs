// Headless Chromium, driven through its DevTools pipe with real mouse and key events.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export class Browser {
  /** Uncaught exceptions, dialogs, and requests for anything but the page. */
  faults = [];
  #waiting = new Map();
  #calls = 0;
  #session;

  static async start(program, width = 1280, height = 720) {
    const browser = new Browser(program);
    const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
    browser.#session = (await browser.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    for (const domain of ["Page", "Runtime", "Network", "Performance"]) await browser.send(`${domain}.enable`);
    await browser.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
    return browser;
  }

  constructor(program) {
    this.home = mkdtempSync(join(tmpdir(), "ferf-chromium-"));
    const flags = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-background-networking"];
    // The pages need no network, and Chromium does not start its sandbox as root.
    flags.push("--host-resolver-rules=MAP * ~NOTFOUND", ...(process.getuid() === 0 ? ["--no-sandbox"] : []));
    this.child = spawn(program, [...flags, `--user-data-dir=${this.home}`], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
    let unread = "";
    this.child.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      messages.forEach((message) => this.#receive(JSON.parse(message)));
    });
  }

  #receive({ id, method, params, result, error }) {
    if (method === "Runtime.exceptionThrown") this.faults.push(params.exceptionDetails.exception?.description);
    if (method === "Page.javascriptDialogOpening") this.faults.push(`a dialog: ${params.message}`);
    if (method === "Network.requestWillBeSent" && params.type !== "Document") this.faults.push(`a request: ${params.request.url}`);
    this.#waiting.get(id ?? method)?.(error ? Promise.reject(new Error(error.message)) : result);
    this.#waiting.delete(id ?? method);
  }

  #until(key) {
    return new Promise((resolve) => this.#waiting.set(key, resolve));
  }

  send(method, params = {}) {
    const id = ++this.#calls;
    this.child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    return this.#until(id);
  }

  async open(path) {
    await Promise.all([this.#until("Page.loadEventFired"), this.send("Page.navigate", { url: pathToFileURL(path).href })]);
  }

  /** Runs a function in the page, once that has drawn what it was going to. */
  async ask(work, ...values) {
    const expression = `new Promise(requestAnimationFrame).then(() => (${work})(...${JSON.stringify(values)}))`;
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  mouse(type, [x, y], buttons = 1) {
    return this.send("Input.dispatchMouseEvent", { type, x, y, button: buttons ? "left" : "none", buttons, clickCount: 1 });
  }

  hover(point) {
    return this.mouse("mouseMoved", point, 0);
  }

  async drag(from, to) {
    await this.mouse("mousePressed", from);
    await this.mouse("mouseMoved", to);
    await this.mouse("mouseReleased", to);
  }

  click(point) {
    return this.drag(point, point);
  }

  press(key) {
    return this.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key });
  }

  type(text) {
    return this.send("Input.insertText", { text });
  }

  /** The CPU seconds that the page's main thread has used since it was opened. */
  async seconds() {
    const { metrics } = await this.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "ThreadTime").value;
  }

  async screenshot(path) {
    await this.ask(() => {});
    writeFileSync(path, (await this.send("Page.captureScreenshot")).data, "base64");
  }

  async close() {
    this.#session = undefined;
    this.send("Browser.close");
    await once(this.child, "exit");
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}
