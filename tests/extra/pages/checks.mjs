// `node checks.mjs NAME ARGUMENT...` runs one of the checks. `mod.rs` makes their projects.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

import { DESKTOP, assertFitsPhone, launch, shows, withPage } from "./browser.mjs";

const withReport = (folder, use) => withPage(pathToFileURL(`${folder}/report.html`).href, use);
const texts = (page, selector) => page.locator(selector).allTextContents();
const tally = (page, cases) => shows(page, "#tally", new RegExp(`^${cases.toLocaleString("en")} of `));
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

const unfold = (page) => page.evaluate(() => document.querySelectorAll(".fold").forEach((each) => (each.open = true)));

/** At desktop and at the narrowest phone's width. */
async function assertReadable(page) {
  for (const width of [1200, 320]) {
    await page.setViewportSize({ width, height: 800 });
    await page.waitForFunction(() => [...document.querySelectorAll(".scroll")].every((each) => each.scrollWidth <= each.clientWidth + 1));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    const broken = (badges) => badges.filter((each) => {
      const range = new Range();
      range.selectNodeContents(each);
      return !/\s/.test(each.textContent) && each.textContent.length < 20 && new Set([...range.getClientRects()].map((box) => Math.round(box.bottom / 12))).size > 1;
    }).map((each) => each.textContent);
    assert.deepEqual(await page.locator(".verdict, .badge, .chip").evaluateAll(broken), []);
  }
  await page.setViewportSize(DESKTOP);
  const prose = await page.evaluate(() => {
    const main = document.querySelector("main").cloneNode(true);
    main.querySelectorAll("script, .text, .snippet, pre").forEach((each) => each.remove());
    return main.textContent;
  });
  assert.doesNotMatch(prose, /.{20}`.{20}/);
}

async function demo(folder) {
  const report = JSON.parse(readFileSync(`${folder}/report.json`));
  const parts = Object.values(report.tasks).flatMap((task) => Object.values(task.candidates));
  await withReport(folder, async (page) => {
    assert.equal(await page.textContent("h1 .verdict"), "NO-GO");

    await unfold(page);
    await assertReadable(page);

    const counts = parts.flatMap((part) => Object.values(part.confusion.counts).flatMap(Object.values));
    const cells = await page.locator(".heat a").all();
    assert.equal(cells.length, counts.length);
    for (const [index, cell] of cells.entries()) {
      await cell.click();
      await tally(page, counts[index]);
    }

    // The study's 15 missed escalations.
    await page.locator(".gates li", { hasText: "confirmed" }).first().getByRole("link").click();
    await tally(page, 15);
    await page.reload();
    await tally(page, 15);
    await page.locator(".case summary").first().click();
    await shows(page, ".case[open] .pair > :first-child mark", "escalate");
    await assertFitsPhone(page);

    const id = await page.locator(".case .id").last().textContent();
    await page.click("#clear");
    await page.fill("[name=q]", id);
    await tally(page, 1);
    await page.fill("[name=q]", "");
    await page.selectOption("[name=show]", "agree");
    await tally(page, parts[0].agreement.hits);
    await page.click("#more");
    assert.equal(await page.locator(".case").count(), 50);

    const light = await background(page);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(page), light);
    await page.emulateMedia({ media: "print" });
    assert.equal(await page.isVisible("#filters"), false);
    assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "light");
  });
}

/** How the pages show control characters. */
const symbols = (text) => text.replace("\0", "␀").replace("\x07", "␇").replace("\x1b", "␛");

async function hostileReview(url, json) {
  const expected = JSON.parse(json).map(symbols).sort();
  await withPage(url, async (page) => {
    const [ids, answers] = [[], new Set()];
    for (const [index, text] of JSON.parse(json).entries()) {
      await shows(page, "#place", `Case ${index + 1} of`);
      ids.push(await page.textContent("#id"));
      (await texts(page, ".pair .text")).forEach((answer) => answers.add(answer));
      await page.fill("#note", text);
      await page.click("[data-choice=both]");
    }
    await page.waitForSelector("#done");
    assert.deepEqual([ids.sort(), [...answers].sort()], [expected, expected]);
  });
}

async function hostileReport(folder, json) {
  const expected = JSON.parse(json).map(symbols).sort();
  await withReport(folder, async (page) => {
    await unfold(page);
    for (const summary of await page.locator(".case summary").all()) await summary.click();
    await page.locator(".case .pair").nth(expected.length - 1).waitFor();
    assert.deepEqual((await texts(page, ".case .id")).sort(), expected);
    assert.deepEqual((await texts(page, ".case .pair > :last-child .text")).sort(), expected);
    await shows(page, ".facts", "<i>tester</i>: both are right. </script>");
    assert.equal(await page.locator("img, i, script").count(), 2);
    await assertFitsPhone(page);

    const charts = readdirSync(`${folder}/charts`);
    assert.equal(charts.length, 2);
    for (const chart of charts) {
      const parses = (svg) => !new DOMParser().parseFromString(svg, "image/svg+xml").querySelector("parsererror");
      assert.ok(await page.evaluate(parses, readFileSync(`${folder}/charts/${chart}`, "utf8")), chart);
    }
  });
}

async function languages(folder) {
  await withReport(folder, async (page) => {
    const marked = async (id) => {
      await page.fill("[name=q]", id);
      await page.waitForSelector(".case[open] mark");
      assert.equal(await page.textContent(".case .id"), id);
      return texts(page, ".case mark");
    };
    assert.deepEqual(await marked("9007199254740993"), ["晴", "雨"]);
    assert.deepEqual(await marked("9007199254740992"), ["مقبول", "مرفوض"]);
    // The last word of a right-to-left line is at its left, and the line starts at the right.
    const box = await page.locator(".case .pair .text").first().boundingBox();
    const word = await page.locator(".case mark").first().boundingBox();
    assert.ok(word.x > box.x + box.width / 2 && word.x + word.width < box.x + box.width - 30);
  });
}

async function large(folder) {
  await withReport(folder, async (page) => {
    await page.selectOption("[name=show]", "all");
    await tally(page, 10_000);
    assert.ok((await page.locator("*").count()) < 5000, "only a page of cases is drawn");
    await page.fill("[name=q]", "ticket-9999.");
    await tally(page, 1);
    await shows(page, ".case[open]", "ticket-9999.");
  });
}

/** Someone for whom "allow" is always right labels three of the four cases, by keyboard. */
async function review(url) {
  await withPage(url, async (page) => {
    await shows(page, "#place", "Case 1 of 4");
    await page.keyboard.press("n");
    await page.keyboard.type("1 of 2 is plain");
    await page.keyboard.press("Enter");
    for (const next of [2, 3, 4]) {
      const [a] = await texts(page, ".pair .text");
      await page.keyboard.press(a === "allow" ? "1" : "2");
      await shows(page, "#place", `Case ${next} of 4`);
    }
    await page.keyboard.press("4");
    await page.waitForSelector("#done");
    await page.keyboard.press("0");
    await shows(page, "#count", "3 of 4 labelled");

    await page.reload();
    await shows(page, "#count", "3 of 4 labelled");
    for (const previous of [3, 2, 1]) {
      await page.keyboard.press("ArrowLeft");
      await shows(page, "#place", `Case ${previous} of 4`);
    }
    assert.equal(await page.inputValue("#note"), "1 of 2 is plain");
    assert.match(await page.textContent("[aria-pressed=true]"), /is right/);
    await assertFitsPhone(page);
  });

  const other = createServer((_, response) => response.end("<!doctype html>"));
  await new Promise((ready) => other.listen(0, "127.0.0.1", ready));
  const browser = await launch();
  try {
    const page = await browser.newPage();
    const { cases } = await (await fetch(`${url}cases`)).json();
    await page.goto(`http://127.0.0.1:${other.address().port}/`);
    const tryFromHere = (route) => {
      const post = { method: "POST", body: '{"choice":"both","note":""}', headers: { "content-type": "application/json" } };
      return Promise.allSettled([fetch(route), fetch(route, post), fetch(route, { ...post, mode: "no-cors" })]);
    };
    const tries = await page.evaluate(tryFromHere, `${url}cases/${cases[3].answers}`);
    assert.deepEqual(tries.map(({ status }) => status), ["rejected", "rejected", "rejected"]);

    // A label that cannot be saved is said to be so, and the case stays.
    await page.goto(url);
    await shows(page, "#place", "Case 4 of 4");
    await page.context().setOffline(true);
    await page.keyboard.press("3");
    await shows(page, "#fault", "the review has stopped");
    await shows(page, "#count", "3 of 4 labelled");
    await page.keyboard.press("ArrowLeft");
    await page.waitForTimeout(600);
    assert.ok(await page.isVisible("#fault"));
    await shows(page, "#place", "Case 4 of 4");
  } finally {
    await browser.close();
    other.close();
  }
}

/** Labels the longer answer as the right one, until the page says to stop. */
async function settle(url) {
  await withPage(url, async (page) => {
    for (let place = 1; await page.isHidden("#settled"); place++) {
      await shows(page, "#place", new RegExp(`^Case ${place} of`));
      assert.doesNotMatch(await page.innerText("body"), /shadow|production|candidate/);
      const [a, b] = await texts(page, ".pair .text");
      await page.keyboard.press(a.length > b.length ? "1" : "2");
      await shows(page, "#count", new RegExp(`^${place} of`));
    }
    await assertFitsPhone(page);
  });
}

/** Hasty hands, a slow link and a second tab lose no label, and put none on an unseen case. */
async function haste(url) {
  const saved = async () => (await (await fetch(`${url}cases`)).json()).cases.map(({ choice, note }) => `${choice ?? ""}/${note}`);
  await withPage(url, async (page) => {
    await shows(page, "#place", "Case 1 of 6");
    await page.dblclick("[data-choice=both]");
    await shows(page, "#place", "Case 2 of 6");
    await page.keyboard.type("22");
    await shows(page, "#place", "Case 3 of 6");
    assert.deepEqual(await saved(), ["both/", "b/", "/", "/", "/", "/"]);

    await page.route("**/cases/*", (route) => setTimeout(() => route.continue(), 300));
    await page.keyboard.type("1nthe 1st is 2 long", { delay: 30 });
    await page.keyboard.press("Enter");
    await page.keyboard.press("ArrowRight");
    await shows(page, "#place", "Case 4 of 6");
    assert.equal((await saved())[2], "a/the 1st is 2 long");

    await withPage(url, async (other) => {
      await shows(other, "#place", "Case 4 of 6");
      await other.keyboard.press("4");
      await shows(other, "#place", "Case 5 of 6");
    });
    await page.keyboard.type("nunclear");
    await page.keyboard.press("Enter");
    await shows(page, "#count", "4 of 6 labelled");
    assert.equal((await saved())[3], "neither/unclear");

    for (const previous of [3, 2, 1]) {
      await page.keyboard.press("ArrowLeft");
      await shows(page, "#place", `Case ${previous} of 6`);
    }
    await page.keyboard.press("1");
    await shows(page, "#place", "Case 5 of 6");
    await page.keyboard.press("ArrowLeft");
    await shows(page, "#place", "Case 1 of 6");
  });
}

/** The two folders hold one run's report, before and after a gate was added above the first. */
async function links(before, after) {
  let gate, open;
  await withReport(before, async (page) => {
    await page.locator(".gates li", { hasText: "plants" }).getByRole("link").click();
    await tally(page, 1);
    gate = new URL(page.url()).hash;
    await page.click("#clear");
    await page.locator(".case", { hasText: "long" }).locator("summary").click();
    open = new URL(page.url()).hash;
    assert.deepEqual(await texts(page, ".case[open] mark"), ["red", "cat", "ran", "blue", "dog", "sat"]);

    await page.fill("[name=q]", "orquidea");
    await tally(page, 1);
    await page.fill("[name=q]", "elsewhere");
    await page.getByRole("link", { name: "is in the task other" }).click();
    await shows(page, ".case[open] .id", "elsewhere");
  });
  await withReport(after, async (page) => {
    for (const [hash, id] of [[gate, "flower"], [open, "long"]]) {
      await page.evaluate((hash) => (location.hash = hash), hash);
      await shows(page, ".case[open] .id", id);
    }
  });
}

const [name, ...rest] = process.argv.slice(2);
await { demo, haste, links, hostileReview, hostileReport, languages, large, review, settle }[name](...rest);
