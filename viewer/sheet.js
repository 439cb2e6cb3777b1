// Draws a floor plan into an SVG element, whose units are metres.

import { ENDS, OPENINGS, pointOf } from "./drafting.js";

/** @typedef {import("./drafting.js").Point} Point */
/** @typedef {{ use: string, rings: Point[][], at: Point }} Room */
/** @typedef {{ wall: number, list?: import("./drafting.js").Openings, index?: number, end?: "from" | "to" }} Part */

export class Sheet {
  /** @type {WeakMap<EventTarget, Part>} */
  parts = new WeakMap();

  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    this.svg = svg;
  }

  /** @param {Point[]} points */
  fit(points) {
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]).sort((a, b) => a - b);
      return [values[0] - 2, values[values.length - 1] + 2];
    });
    this.svg.setAttribute("viewBox", `${left} ${top} ${right - left} ${bottom - top}`);
  }

  /** Scales the view about a point, and moves it. @param {Point} about @param {number} factor @param {Point} shift */
  adjust([x, y], factor, shift) {
    const box = this.svg.viewBox.baseVal;
    const corner = [x + (box.x - x) * factor + shift[0], y + (box.y - y) * factor + shift[1]];
    this.svg.setAttribute(
      "viewBox",
      [...corner, box.width * factor, box.height * factor].join(" "),
    );
  }

  /** @param {MouseEvent} event @returns {Point} */
  pointAt(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      this.svg.getScreenCTM()?.inverse(),
    );
    return [x, y];
  }

  /** The width of a pixel, in metres. */
  get pixel() {
    return 1 / (this.svg.getScreenCTM()?.a ?? 1);
  }

  /** @param {string} tag @param {Record<string, string | number>} attributes @param {Part} [part] */
  add(tag, attributes, part) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
    if (part) this.parts.set(element, part);
    return this.svg.appendChild(element);
  }

  /** @param {string} kind @param {Point[]} ends @param {Part} [part] */
  line(kind, [[x1, y1], [x2, y2]], part) {
    return this.add("line", { class: kind, x1, y1, x2, y2 }, part);
  }

  /** @param {import("./drafting.js").Storey} storey @param {Room[]} rooms @param {Point[]} faults @param {Part} [chosen] */
  draw(storey, rooms, faults, chosen) {
    this.svg.replaceChildren();
    for (const room of rooms)
      this.add("path", {
        class: "room",
        d: room.rings.map((ring) => `M${ring.join("L")}Z`).join(""),
      });
    for (const stairs of storey.stairs)
      this.line("stairs", [stairs.from, stairs.to]).setAttribute(
        "stroke-width",
        String(stairs.width),
      );
    for (const [x, y] of storey.columns)
      this.add("rect", { class: "column", x: x - 0.2, y: y - 0.2, width: 0.4, height: 0.4 });
    for (const room of rooms)
      this.add("text", { x: room.at[0], y: room.at[1] }).textContent = room.use;
    /** @param {string} kind @param {Point[]} ends @param {Part} part */
    const draw = (kind, ends, part) => {
      const isChosen =
        chosen?.wall === part.wall && chosen.list === part.list && chosen.index === part.index;
      this.line(isChosen ? `${kind} chosen` : kind, ends, part);
    };
    storey.walls.forEach((wall, number) =>
      draw(wall.type ?? "wall", [wall.from, wall.to], { wall: number }),
    );
    storey.walls.forEach((wall, number) => {
      for (const list of OPENINGS) {
        wall[list]?.forEach(({ at, width }, index) =>
          draw(list, [pointOf(wall, at - width / 2), pointOf(wall, at + width / 2)], {
            wall: number,
            list,
            index,
          }),
        );
      }
    });
    for (const [cx, cy] of faults) this.add("circle", { class: "fault", cx, cy, r: 0.45 });
    if (!chosen || chosen.list) return;
    for (const end of ENDS) {
      const [cx, cy] = storey.walls[chosen.wall][end];
      this.add("circle", { class: "end", cx, cy, r: 0.2 }, { wall: chosen.wall, end });
    }
  }
}
