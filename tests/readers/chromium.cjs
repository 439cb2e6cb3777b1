// Opens the address that is the first argument in Chromium.

const assert = require("node:assert/strict");
const { existsSync } = require("node:fs");
const { delimiter, join } = require("node:path");
const { chromium } = require("playwright-core");

const FLAGS = [
  "--use-angle=swiftshader",
  "--enable-unsafe-swiftshader",
  "--disable-background-networking",
];

function findBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  return process.env.SPALT_CHROMIUM ?? paths.find(existsSync);
}

/**
 * It fails if the page has an error, or asks for anything from elsewhere.
 * @param {(page: import("playwright-core").Page) => Promise<void>} check
 */
module.exports = async function drive(check) {
  const url = process.argv[2];
  const browser = await chromium.launch({ executablePath: findBrowser(), args: FLAGS });
  try {
    const page = await browser.newPage({ viewport: { width: 960, height: 600 } });
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (fault) => faults.push(fault.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    page.setDefaultTimeout(120_000);
    await page.goto(url);

    await check(page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
};
