// The page's controls. Names from the shot only ever become text nodes.

import { Camera } from "./camera.js";
import { Painter } from "./painter.js";
import { getBonds, getFrame, getGeometry, getPiece, getShot, getStatus } from "./shot.js";

/** The interval between polls for new frames, in milliseconds. */
const POLL = 1000;
/** @type {Record<string, string>} */
const UNITS = { speed: "m/s", impulse: "N s", load: "" };

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page lacks #${id}.`);
  return found;
}

const canvas = element("canvas", HTMLCanvasElement);
const colouring = element("colouring", HTMLSelectElement);
const [slider, top, debris, bonds] = ["frame", "top", "debris", "bonds"].map((id) =>
  element(id, HTMLInputElement),
);
const [play, clock, message, details, layers, scale, unit] = [
  "play",
  "clock",
  "message",
  "piece",
  "layers",
  "scale",
  "unit",
].map((id) => element(id, HTMLElement));

/** @param {unknown} fault */
function complain(fault) {
  const isCutOff = fault instanceof TypeError && /fetch|load/i.test(fault.message);
  message.textContent = isCutOff
    ? "spalt view has stopped."
    : fault instanceof Error
      ? fault.message
      : String(fault);
  message.hidden = false;
}

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

class Player {
  /**
   * @param {import("./shot.js").Shot} shot
   * @param {Painter} painter
   */
  constructor(shot, painter) {
    this.shot = shot;
    this.painter = painter;
    this.camera = new Camera(shot.eye, shot.fieldOfView);
    this.switches = shot.layers.map(() =>
      Object.assign(document.createElement("input"), { type: "checkbox", checked: true }),
    );
    this.last = -1;
    this.picked = -1;
    /** The last frame when the bonds were fetched. */
    this.bondsAsOf = -1;
    this.isFetching = false;
    this.isDrawDue = false;
    /** @type {{frame: number, time: number} | null} */
    this.playingSince = null;
  }

  connect() {
    const { shot } = this;
    layers.replaceChildren(
      ...this.switches.map((box, layer) => make("label", box, ` ${shot.layers[layer]}`)),
    );
    [debris.disabled, bonds.disabled] = [!shot.hasDebris, shot.bonds === 0];
    this.camera.follow(
      canvas,
      () => this.redraw(),
      (x, y) => this.pick(x, y),
    );
    for (const control of [...this.switches, debris, top]) control.oninput = () => this.redraw();
    bonds.oninput = () => this.updateBonds().catch(complain);
    colouring.oninput = () => this.recolour();
    slider.oninput = () => this.goTo(slider.valueAsNumber);
    play.onclick = () => this.setPlaying(!this.playingSince);
    window.onresize = () => this.redraw();
    window.onkeydown = (event) => this.press(event);
    this.recolour();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.target !== document.body) return;
    if (event.key === " ") this.setPlaying(!this.playingSince);
    if (event.key === "ArrowLeft") this.goTo(slider.valueAsNumber - 1);
    if (event.key === "ArrowRight") this.goTo(slider.valueAsNumber + 1);
  }

  recolour() {
    scale.hidden = !(colouring.value in UNITS);
    top.valueAsNumber = this.shot.tops[colouring.value] ?? 1;
    unit.textContent = UNITS[colouring.value] ?? "";
    this.redraw();
  }

  /** @returns {import("./painter.js").Look} */
  look() {
    return {
      camera: this.camera,
      colouring: colouring.selectedIndex,
      top: top.valueAsNumber || 1,
      layers: this.switches.map((box) => box.checked),
      debris: debris.checked,
      bonds: bonds.checked,
      picked: this.picked,
      floor: this.shot.floor,
    };
  }

  redraw() {
    if (this.isDrawDue) return;
    this.isDrawDue = true;
    requestAnimationFrame(() => {
      this.isDrawDue = false;
      this.painter.draw(this.look());
      const [frame, { fps, planned }] = [Math.max(this.painter.frame, 0), this.shot];
      const rest = this.last < planned ? `, baked to ${this.last} of ${planned}` : ` of ${planned}`;
      clock.textContent = `${(frame / fps).toFixed(2)} s, frame ${frame}${rest}`;
      canvas.dataset.frame = String(this.painter.frame);
    });
  }

  /** @param {number} frame */
  goTo(frame) {
    this.setPlaying(false);
    slider.valueAsNumber = frame;
    this.catchUp().catch(complain);
  }

  /** Fetches one frame at a time, so those that come too late are skipped. */
  async catchUp() {
    if (this.isFetching) return;
    this.isFetching = true;
    try {
      while (this.painter.frame !== slider.valueAsNumber) {
        this.painter.load(await getFrame(slider.valueAsNumber));
        this.redraw();
        await this.describe();
      }
    } finally {
      this.isFetching = false;
    }
  }

  /** @param {boolean} isPlaying */
  setPlaying(isPlaying) {
    const since = isPlaying ? { frame: slider.valueAsNumber, time: performance.now() } : null;
    this.playingSince = since;
    play.textContent = isPlaying ? "Pause" : "Play";
    const tick = () => {
      if (!since || this.playingSince !== since) return;
      const frames = ((performance.now() - since.time) / 1000) * this.shot.fps;
      slider.valueAsNumber = Math.floor(since.frame + frames) % (this.last + 1);
      this.catchUp().catch(complain);
      requestAnimationFrame(tick);
    };
    tick();
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  pick(x, y) {
    this.picked = this.painter.pick(this.look(), x, y);
    this.redraw();
    this.describe().catch(complain);
  }

  async describe() {
    const picked = this.picked;
    const rows = picked < 0 ? [] : await getPiece(this.painter.frame, picked);
    if (picked !== this.picked) return;
    details.replaceChildren(
      ...rows.flatMap(([label, text]) => [make("dt", label), make("dd", text)]),
    );
    details.hidden = rows.length === 0;
  }

  async updateBonds() {
    if (bonds.checked && this.bondsAsOf < this.last) {
      this.bondsAsOf = this.last;
      this.painter.bonds.fill(await getBonds());
    }
    this.redraw();
  }

  /** A slider at the end of a running bake stays at its end. */
  async poll() {
    const { last } = await getStatus();
    message.hidden = true;
    if (last === this.last) return;
    const wasAtEnd = this.last > 0 && slider.valueAsNumber === this.last && !this.playingSince;
    this.last = last;
    slider.max = String(last);
    if (wasAtEnd) slider.valueAsNumber = last;
    await this.updateBonds();
    await this.catchUp();
  }
}

async function start() {
  const [shot, geometry] = await Promise.all([getShot(), getGeometry()]);
  const player = new Player(shot, new Painter(canvas, shot.pieces, geometry));
  player.connect();
  for (;;) {
    await player.poll().catch(complain);
    await new Promise((resolve) => setTimeout(resolve, POLL));
  }
}

start().catch(complain);
