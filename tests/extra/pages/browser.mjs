// Headless Chromium, in which a console error or an outside request fails the test.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)(process.env.PLAYWRIGHT);

export const DESKTOP = { width: 1280, height: 860 };
export const PHONE = { width: 390, height: 800 };

export const launch = () => chromium.launch({ executablePath: process.env.CHROMIUM });

export async function withPage(url, use, options = {}) {
  const browser = await launch();
  try {
    const page = await browser.newPage({ viewport: DESKTOP, ...options });
    const faults = [];
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(url);
    await use(page);
    assert.equal(await page.evaluate(() => window.ran), undefined);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

export async function assertFitsPhone(page) {
  await page.setViewportSize(PHONE);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
  await page.setViewportSize(DESKTOP);
}

/** Waits until the element has the text. */
export const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
