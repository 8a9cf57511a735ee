// Makes the README's picture: `node screenshot.mjs reports/demo/report.html docs/report.png`.

import { pathToFileURL } from "node:url";

import { withPage } from "./browser.mjs";

const [report, path] = process.argv.slice(2);
const shoot = async (page) => {
  const gates = await page.locator("main section").first().boundingBox();
  await page.screenshot({ path, clip: { x: 0, y: 0, width: 1200, height: gates.y + gates.height + 10 } });
};
await withPage(pathToFileURL(report).href, shoot, { viewport: { width: 1200, height: 1400 } });
