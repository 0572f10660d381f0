// node speedscope.mjs TOOLS_DIR CHROMIUM PROFILE
// Opens a profile in speedscope, has it save what it understood, and prints the weight and the
// innermost frame of each sample in that.
import fs from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [tools, executablePath, profile] = process.argv.slice(2);
const require = createRequire(`${tools}/`);
const args = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
const browser = await require("playwright-core").chromium.launch({ executablePath, args });
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  await page.goto(pathToFileURL(require.resolve("speedscope/dist/release/index.html")).href);
  await page.setInputFiles("input[type=file]", profile);
  const [loaded, failed] = [page.getByText("Left Heavy"), page.getByText("Something went wrong")];
  await loaded.or(failed).waitFor();
  if (await failed.isVisible()) throw new Error("speedscope refused the profile");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Export").click(),
  ]);
  const saved = JSON.parse(fs.readFileSync(await download.path(), "utf8"));
  for (const { events } of saved.profiles) {
    const open = [];
    let last = 0;
    for (const { type, frame, at } of events) {
      if (at > last && open.length > 0) {
        console.log(`${at - last}\t${saved.shared.frames[open.at(-1)].name}`);
      }
      last = at;
      if (type === "O") open.push(frame);
      else open.pop();
    }
  }
} finally {
  await browser.close();
}
