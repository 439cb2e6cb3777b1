// Edits scenes/town/house.toml in Chromium, and leaves editor.png in the working folder.

const assert = require("node:assert/strict");
const drive = require("./chromium.cjs");

drive(async (page) => {
  /** @param {string} text */
  const says = (text) => page.waitForSelector(`#status:text-is("${text}")`);
  /** Through points of the plan. @param {string} tool @param {number[][]} points */
  async function drag(tool, ...points) {
    await page.check(`input[value=${tool}]`);
    for (const [index, [x, y]] of points.entries()) {
      const at = await page.evaluate(
        `new DOMPoint(${x}, ${y}).matrixTransform(document.querySelector("svg").getScreenCTM()).toJSON()`,
      );
      await page.mouse.move(at.x, at.y);
      if (index === 0) await page.mouse.down();
    }
    await page.mouse.up();
  }
  await says("Saved");

  await drag("wall", [-2, 4], [-2, 2]);
  await says("Breaks a rule");
  assert.match(await page.innerText("#faults"), /must border two/);
  await page.keyboard.press("Control+z");
  await says("Saved");

  await drag("wall", [-1.5, 4], [-1.5, -0.5]);
  await says("Changed");
  await drag("move", [2, 2]);
  await page.click("#remove");
  await page.click("#save");
  await says("Not saved");
  assert.match(await page.innerText("#faults"), /cannot be reached/);
  await page.screenshot({ path: "editor.png" });

  await drag("doors", [2, 1]);
  await says("Changed");
  await drag("move", [2, 1], [2, 3]);
  await drag("move", [2, -2], [1.5, -2]);
  await drag("windows", [5, -2]);
  await page.fill("input[name=width]", "0.8");
  await page.keyboard.press("Control+s");
  await says("Saved");
});
