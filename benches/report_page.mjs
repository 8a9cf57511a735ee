// How long report.html takes to open, filter and search in Chromium, at 1,000 and 10,000 cases.
//
//   source .ci/tools.sh && source .ci/setup.d/browser.sh source .ci/setup.d/browser.sh &&source .ci/setup.d/browser.sh && node benches/report_page.mjs target/release/understudy
//
// The cases are synthetic: inputs of about 900 characters, and answers of about 200.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { withPage } from "../tests/extra/pages/browser.mjs";

const ROUNDS = 3;
const CONFIG = `
log = { paths = ["log.jsonl"], id = "row.id" }
arms.shadow.recorded = "row.shadow"
compare.candidates = ["shadow"]
tasks.triage = { logged = "row.logged", decision = "answer.decision", take = "all" }
`;

function writeReport(binary, folder, cases) {
  const words = (seed, count) => Array.from({ length: count }, (_, at) => `wörd${(seed * 31 + at * 17) % 997}`).join(" ");
  const answer = (decision, seed) => ({ decision, why: words(seed, 20) });
  const row = (id) => ({ id, post: words(id, 65), logged: answer("allow", id), shadow: answer(id % 3 ? "allow" : "block", id + 1) });
  writeFileSync(join(folder, "understudy.toml"), CONFIG);
  writeFileSync(join(folder, "log.jsonl"), Array.from({ length: cases }, (_, id) => `${JSON.stringify(row(id))}\n`).join(""));
  execFileSync(binary, ["run", "--quiet", "-c", join(folder, "understudy.toml"), "--out", folder]);
  return join(folder, "report.html");
}

/** In the page. Reading the height makes the browser lay the result out. */
function setFilter([name, value]) {
  const field = document.forms.filters.elements[name];
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  return document.body.offsetHeight;
}

/** Milliseconds of CPU time on the page's main thread, which other work on the machine affects little. */
async function milliseconds(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const used = async () => (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime").value;
  const time = async (step) => {
    const before = await used();
    await step();
    return 1000 * ((await used()) - before);
  };
  return {
    open: await time(() => page.reload()),
    filter: await time(() => page.evaluate(setFilter, ["show", "all"])),
    "first search": await time(() => page.evaluate(setFilter, ["q", "wörd12"])),
    "next search": await time(() => page.evaluate(setFilter, ["q", "wörd123"])),
  };
}

const results = {};
for (const cases of [1000, 10_000]) {
  const folder = mkdtempSync(join(tmpdir(), "report-page-"));
  const report = writeReport(process.argv[2], folder, cases);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    await withPage(pathToFileURL(report).href, async (page) => rounds.push(await milliseconds(page)));
  }
  const median = (name) => Math.round(rounds.map((times) => times[name]).sort((a, b) => a - b)[ROUNDS >> 1]);
  const medians = Object.keys(rounds[0]).map((name) => [`${name} ms`, median(name)]);
  results[`${cases} cases`] = { MB: Number((statSync(report).size / 1e6).toFixed(1)), ...Object.fromEntries(medians) };
  rmSync(folder, { recursive: true });
}
console.table(results);
