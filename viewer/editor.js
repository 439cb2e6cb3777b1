// The blueprint editor. The server checks the rules after each change, and again on saving.

import {
  distance,
  distanceTo,
  moveJoint,
  onGrid,
  placeOn,
  shiftWall,
  slide,
  snapped,
} from "./drafting.js";
import { Sheet } from "./sheet.js";

/** @typedef {import("./drafting.js").Point} Point */
/** @typedef {import("./drafting.js").Storey} Storey */
/** @typedef {{ faults: { storey?: number, at?: Point, message: string }[], rooms: import("./sheet.js").Room[][], revision?: number }} Report */

/** The distance in pixels within which the pointer picks and snaps. */
const REACH = 12;
/** @type {Record<string, string>} */
const HINTS = {
  move: "Drag a wall, a door, a window or the end of a chosen wall. Drag the paper to pan, and scroll to zoom.",
  wall: "Drag from one wall to another.",
  divider:
    "Drag from one wall to another. A divider parts two rooms and leaves them open to each other.",
  doors: "Click on a wall.",
  windows: "Click on a wall.",
};
const NEW = {
  doors: { at: 0, width: 0.9, height: 2.05 },
  windows: { at: 0, width: 1.2, height: 1.3, sill: 0.9 },
};

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const sheet = new Sheet(/** @type {SVGSVGElement} */ (document.querySelector("svg")));
/** @type {{ name: string, revision: number, drawing: { floor: Storey[] } }} */
const file = await (await fetch("blueprint")).json();
/** @type {Report} */
let report = { faults: [], rooms: [] };
/** @type {import("./sheet.js").Part | undefined} */
let chosen;
/** @type {((point: Point) => void) | undefined} */
let drag;
/** The drawing's text after each change. */
const steps = [JSON.stringify(file.drawing)];
let saved = steps[0];
/** How many requests have gone out. Only the answer to the last is shown. */
let asked = 0;

const number = () => Number(element("storey").value);
const walls = () => file.drawing.floor[number()].walls;
const tool = () =>
  /** @type {HTMLInputElement} */ (document.querySelector("#tools :checked")).value;
const latest = () => steps[steps.length - 1];

function draw() {
  const faults = report.faults.flatMap(({ storey, at }) => (storey === number() && at ? [at] : []));
  sheet.draw(file.drawing.floor[number()], report.rooms[number()] ?? [], faults, chosen);
}

function show() {
  draw();
  element("hint").textContent = HINTS[tool()];
  element("remove").disabled = !chosen;
  element("undo").disabled = steps.length < 2;
  element("fields").replaceChildren(...fields());
}

function fields() {
  if (!chosen) return [];
  const wall = walls()[chosen.wall];
  /** @type {Record<string, unknown>} */
  const target = (chosen.list && wall[chosen.list]?.[chosen.index ?? 0]) || wall;
  return (target === wall ? ["type", "thickness"] : Object.keys(target)).map((key) => {
    const label = Object.assign(document.createElement("label"), { textContent: key });
    const input = label.appendChild(document.createElement(key === "type" ? "select" : "input"));
    if (input instanceof HTMLSelectElement)
      input.append(...["wall", "party", "divider"].map((type) => new Option(type)));
    else Object.assign(input, { type: "number", step: "any" });
    input.name = key;
    input.value = String(target[key] ?? (key === "type" ? "wall" : ""));
    input.addEventListener("change", () => {
      if (input.value) target[key] = key === "type" ? input.value : Number(input.value);
      else if (key === "thickness") delete target[key];
      commit();
    });
    return label;
  });
}

/** @param {"check" | "blueprint"} path */
async function send(path) {
  const [text, status, turn] = [latest(), element("status"), ++asked];
  try {
    const body = `{"revision":${file.revision},"drawing":${text}}`;
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
    });
    if (!response.ok) throw new Error(await response.text());
    /** @type {Report} */
    const answer = await response.json();
    if (answer.revision !== undefined) [file.revision, saved] = [answer.revision, text];
    if (turn !== asked) return;
    report = answer;
  } catch (error) {
    status.textContent = `Not saved: ${error}`;
    return;
  }
  const rules = report.faults.length ? (path === "check" ? "Breaks a rule" : "Not saved") : "";
  status.textContent = rules || (saved === text ? "Saved" : "Changed");
  element("faults").replaceChildren(
    ...report.faults.map(({ storey, message }) => {
      const floor =
        storey === undefined ? "" : `${element("storey").children[storey].textContent}: `;
      const item = Object.assign(document.createElement("li"), { textContent: floor + message });
      item.addEventListener("click", () => turnTo(storey ?? number()));
      return item;
    }),
  );
  draw();
}

function commit() {
  const text = JSON.stringify(file.drawing);
  if (text !== latest()) {
    steps.push(text);
    element("status").textContent = "Checking";
    send("check");
  }
  show();
}

/** @param {number} storey */
function turnTo(storey) {
  [element("storey").value, chosen] = [String(storey), undefined];
  show();
}

/** A field that is being typed in takes effect. */
function leaveField() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

function save() {
  leaveField();
  send("blueprint");
}

function undo() {
  if (steps.length > 1) steps.pop();
  file.drawing = JSON.parse(latest());
  turnTo(number());
  send("check");
}

function remove() {
  if (chosen?.list) walls()[chosen.wall][chosen.list]?.splice(chosen.index ?? 0, 1);
  else if (chosen) walls().splice(chosen.wall, 1);
  chosen = undefined;
  commit();
}

/**
 * What a drag from here does. It is applied to the plan as it was before the drag.
 * @param {Point} start @param {import("./sheet.js").Part} [part] @returns {(point: Point) => void}
 */
function gesture(start, part) {
  const [kind, reach] = [tool(), REACH * sheet.pixel];
  if (kind === "wall" || kind === "divider") {
    const from = snapped(walls(), start, reach);
    return (point) => {
      const to = snapped(walls(), point, reach, from);
      chosen =
        distance(from, to) > reach
          ? { wall: walls().push({ from, to, type: kind }) - 1 }
          : undefined;
    };
  }
  const near = walls().findIndex((wall) => distanceTo(wall, start) < reach);
  const picked = part ?? (near < 0 ? undefined : { wall: near });
  chosen = picked;
  if (!picked) return (point) => sheet.adjust(start, 1, [start[0] - point[0], start[1] - point[1]]);
  return (point) => {
    const wall = walls()[picked.wall];
    if (kind === "doors" || kind === "windows") {
      const opening = { ...NEW[kind] };
      chosen = { wall: picked.wall, list: kind, index: (wall[kind] ??= []).push(opening) - 1 };
      slide(wall, opening, point);
    } else if (distance(point, start) > reach / 4) {
      const { list, index, end } = picked;
      const opening = list && wall[list]?.[index ?? 0];
      if (opening) slide(wall, opening, point);
      else if (end)
        moveJoint(
          walls(),
          wall[end],
          snapped(
            walls().filter((other) => other !== wall),
            point,
            reach,
            wall[end === "to" ? "from" : "to"],
          ),
        );
      else shiftWall(walls(), wall, onGrid(placeOn(wall, point)[1] - placeOn(wall, start)[1]));
    }
  };
}

/** @param {PointerEvent} event */
function follow(event) {
  if (!drag) return;
  file.drawing = JSON.parse(latest());
  drag(sheet.pointAt(event));
  draw();
}

sheet.svg.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  leaveField();
  drag = gesture(sheet.pointAt(event), sheet.parts.get(event.target ?? sheet.svg));
  sheet.svg.setPointerCapture(event.pointerId);
  follow(event);
});
sheet.svg.addEventListener("pointermove", follow);
sheet.svg.addEventListener("lostpointercapture", () => {
  drag = undefined;
  commit();
});
sheet.svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  sheet.adjust(sheet.pointAt(event), Math.exp(event.deltaY / 800), [0, 0]);
});
element("storey").addEventListener("change", () => turnTo(number()));
element("tools").addEventListener("change", show);
element("fields").addEventListener("submit", (event) => event.preventDefault());
element("remove").addEventListener("click", remove);
element("undo").addEventListener("click", undo);
element("save").addEventListener("click", save);
addEventListener("beforeunload", (event) => saved !== latest() && event.preventDefault());
addEventListener("keydown", (event) => {
  const isTyping = element("fields").contains(document.activeElement);
  const key = (event.ctrlKey || event.metaKey ? "ctrl " : "") + event.key;
  const keys = isTyping ? {} : { Delete: remove, Backspace: remove, "ctrl z": undo };
  const action = Object.entries({ ...keys, "ctrl s": save }).find((entry) => entry[0] === key)?.[1];
  if (!action || drag) return;
  event.preventDefault();
  action();
});

document.title = element("name").textContent = file.name;
let first = 0;
file.drawing.floor.forEach(({ count }, index) => {
  element("storey").append(
    new Option(
      count > 1 ? `Floors ${first} to ${first + count - 1}` : `Floor ${first}`,
      String(index),
    ),
  );
  first += count;
});
sheet.fit(
  file.drawing.floor.flatMap((storey) => storey.walls.flatMap((wall) => [wall.from, wall.to])),
);
show();
await send("check");
