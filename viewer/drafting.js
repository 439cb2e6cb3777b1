// Changes to a floor plan that keep its walls joined and its openings in place.

/** @typedef {[number, number]} Point */
/** @typedef {{ at: number, width: number, height: number, sill?: number }} Opening */
/** @typedef {"doors" | "windows"} Openings */
/** @typedef {{ from: Point, to: Point, type?: string, thickness?: number, doors?: Opening[], windows?: Opening[] }} Wall */
/** @typedef {{ from: Point, to: Point, width: number }} Stairs */
/** @typedef {{ height: number, count: number, walls: Wall[], stairs: Stairs[], columns: Point[], rooms: { use: string, at: Point }[] }} Storey */

/** Points that are closer than this, in metres, are joined. */
const JOINED = 0.011;
const GRID = 0.05;
export const ENDS = /** @type {const} */ (["from", "to"]);
export const OPENINGS = /** @type {const} */ (["doors", "windows"]);

/** @param {number} value */
const millimetres = (value) => Math.round(value * 1000) / 1000;
/** @param {number} value */
export const onGrid = (value) => millimetres(Math.round(value / GRID) * GRID);
/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/**
 * The point at a distance along a wall, and to its side.
 * @param {Wall} wall @param {number} along @returns {Point}
 */
export function pointOf({ from, to }, along, aside = 0) {
  const [x, y] = [0, 1].map((axis) => (to[axis] - from[axis]) / distance(from, to));
  return [
    millimetres(from[0] + along * x - aside * y),
    millimetres(from[1] + along * y + aside * x),
  ];
}

/**
 * The reverse of `pointOf`.
 * @param {Wall} wall @param {Point} point @returns {Point}
 */
export function placeOn({ from, to }, point) {
  const [x, y] = [0, 1].map((axis) => (to[axis] - from[axis]) / distance(from, to));
  const [right, down] = [point[0] - from[0], point[1] - from[1]];
  return [right * x + down * y, down * x - right * y];
}

/** @param {Wall} wall @param {Point} point */
export function distanceTo(wall, point) {
  const along = Math.max(0, Math.min(placeOn(wall, point)[0], distance(wall.from, wall.to)));
  return distance(point, pointOf(wall, along));
}

/**
 * Where the lines of two walls cross, unless they run side by side.
 * @param {Wall} a @param {Wall} b
 */
function crossing(a, b) {
  const [start, end] = ENDS.map((key) => placeOn(a, b[key])[1]);
  const length = distance(b.from, b.to);
  return Math.abs(start - end) < 0.05 * length
    ? undefined
    : pointOf(b, (length * start) / (start - end));
}

/** @param {Wall} wall @param {"from" | "to"} end @param {Point} point */
function setEnd(wall, end, point) {
  if (distance(point, wall[end === "from" ? "to" : "from"]) < GRID) return;
  const openings = OPENINGS.flatMap((key) => wall[key] ?? []);
  const places = openings.map((opening) => pointOf(wall, opening.at));
  wall[end] = point;
  openings.forEach((opening, index) => slide(wall, opening, places[index], millimetres));
}

/** @param {Wall} wall @param {Opening} opening @param {Point} point */
export function slide(wall, opening, point, round = onGrid) {
  const last = Math.floor(distance(wall.from, wall.to) * 1000) / 1000;
  opening.at = Math.max(0, Math.min(round(placeOn(wall, point)[0]), last));
}

/**
 * Moves a wall sideways. The walls that end on it grow or shrink.
 * @param {Wall[]} walls @param {Wall} wall @param {number} aside
 */
export function shiftWall(walls, wall, aside) {
  const before = { from: wall.from, to: wall.to };
  const after = {
    from: pointOf(wall, 0, aside),
    to: pointOf(wall, distance(wall.from, wall.to), aside),
  };
  const others = walls.filter((other) => other !== wall);
  for (const end of ENDS) {
    const met = others.filter((other) => distanceTo(other, before[end]) < JOINED);
    const slid = met.map((other) => crossing(after, other)).find(Boolean);
    if (slid) setEnd(wall, end, slid);
    else moveJoint(walls, before[end], after[end]);
  }
  for (const other of others) {
    const point = crossing(after, other);
    for (const end of ENDS) {
      if (point && distanceTo(before, other[end]) < JOINED) setEnd(other, end, point);
    }
  }
}

/**
 * Moves every end that lies at one point.
 * @param {Wall[]} walls @param {Point} from @param {Point} to
 */
export function moveJoint(walls, from, to) {
  for (const wall of walls) {
    for (const end of ENDS) if (distance(wall[end], from) < JOINED) setEnd(wall, end, to);
  }
}

/**
 * Snaps a point to an end or a wall within reach, or else to the grid. A point that is nearly
 * in line with `start` along an axis is put in line.
 * @param {Wall[]} walls @param {Point} point @param {number} reach @param {Point} [start] @returns {Point}
 */
export function snapped(walls, point, reach, start) {
  const end = walls
    .flatMap((wall) => [wall.from, wall.to])
    .find((end) => distance(end, point) < reach);
  if (end) return [...end];
  const [x, y] = point.map((value, axis) =>
    start && Math.abs(value - start[axis]) < reach ? start[axis] : onGrid(value),
  );
  const wall = walls.find((wall) => distanceTo(wall, point) < reach);
  return wall ? pointOf(wall, placeOn(wall, [x, y])[0]) : [x, y];
}
