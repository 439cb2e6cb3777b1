// Drives the viewer of tests/readers/shot in Chromium. The argument is its address.
// It leaves viewer.png in the working folder.

const assert = require("node:assert/strict");
const drive = require("./chromium.cjs");

drive(async (page) => {
  /** @param {number} frame */
  const shown = (frame) => page.waitForSelector(`canvas[data-frame="${frame}"]`);
  // The controls lie outside this.
  const picture = async () => {
    await page.evaluate(
      "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))",
    );
    return page.screenshot({ clip: { x: 240, y: 0, width: 330, height: 530 } });
  };
  await shown(0);
  const first = await picture();
  assert.ok(first.equals(await picture()));

  await page.mouse.click(480, 310);
  await page.waitForSelector("#piece:not([hidden])");
  assert.match(await page.innerText("#piece dd"), /^Säule "1"\/\d+$/);
  await page.mouse.click(480, 20);
  await page.waitForSelector("#piece", { state: "hidden" });

  let before = first;
  /** @type {[string, () => Promise<unknown>][]} */
  const changes = [
    ["scrubbing", () => page.fill("#frame", "6").then(() => shown(6))],
    ["debris", () => page.uncheck("#debris")],
    ["clusters", () => page.selectOption("#colouring", "cluster")],
    ["speed", () => page.selectOption("#colouring", "speed")],
    [
      "bonds",
      () =>
        Promise.all([
          page.waitForEvent("requestfinished", (request) => request.url().endsWith("/bonds")),
          page.check("#bonds"),
        ]).then(() => page.waitForTimeout(500)),
    ],
    ["a layer", () => page.getByLabel("main").uncheck()],
    [
      "orbiting",
      () =>
        page.mouse
          .down()
          .then(() => page.mouse.move(600, 60))
          .then(() => page.mouse.up()),
    ],
  ];
  for (const [name, change] of changes) {
    await change();
    const now = await picture();
    assert.ok(!now.equals(before), `${name} changed nothing`);
    before = now;
    if (name === "scrubbing") await page.screenshot({ path: "viewer.png" });
  }
  await page.click("#play");
  await page.waitForSelector('canvas:not([data-frame="6"])');
  assert.ok((await page.innerText("#layers")).includes("<b>late</b>"));

  // A frame of another take is not drawn on this one: the page starts again.
  await Promise.all([
    page.waitForEvent("load"),
    page.route(
      "**/frame/*",
      (route) => route.fulfill({ headers: { "Spalt-Take": "another" }, body: "" }),
      { times: 1 },
    ),
  ]);
  await shown(0);
});
