// Asks the server about the shot. src/playback/view/payload.rs writes these layouts.

/**
 * @typedef {object} Shot
 * @property {number} fps
 * @property {number} planned The last frame, once the bake is done.
 * @property {number} pieces
 * @property {number} bonds
 * @property {string[]} layers
 * @property {boolean} hasDebris
 * @property {[number, number, number]} eye The camera's position. The origin is its look-at point.
 * @property {number} fieldOfView The camera's vertical field of view, in radians.
 * @property {number | null} floor
 * @property {Record<string, number>} tops The value that is red, by colouring.
 */

/** @typedef {{number: number, states: Float32Array, bent: Uint8Array, chips: Uint8Array, dust: Uint8Array}} Frame */

/** @type {string | null} The take that the page shows. */
let shownTake = null;

/**
 * An answer about another take reloads the page, and is never used.
 * @param {string} path
 */
async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(await response.text());
  const take = response.headers.get("Spalt-Take");
  shownTake ??= take;
  if (take !== shownTake) {
    location.reload();
    await new Promise(() => {});
  }
  return response;
}

/**
 * @param {string} path
 * @param {number} count How many arrays follow their lengths.
 */
async function getArrays(path, count) {
  const buffer = await (await get(path)).arrayBuffer();
  let end = 4 * count;
  return [...new Uint32Array(buffer, 0, count)].map((length) => {
    end += length;
    return new Uint8Array(buffer, end - length, length);
  });
}

/** @returns {Promise<Shot>} */
export const getShot = async () => (await get("shot")).json();

/** @returns {Promise<{last: number}>} */
export const getStatus = async () => (await get("status")).json();

export const getGeometry = () => getArrays("geometry", 2);

export const getBonds = async () => (await getArrays("bonds", 1))[0];

/**
 * @param {number} number
 * @returns {Promise<Frame>}
 */
export async function getFrame(number) {
  const [bytes, bent, chips, dust] = await getArrays(`frame/${number}`, 4);
  const states = new Float32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  return { number, states, bent, chips, dust };
}

/**
 * @param {number} frame
 * @param {number} id
 * @returns {Promise<[string, string][]>}
 */
export const getPiece = async (frame, id) => (await get(`frame/${frame}/piece/${id}`)).json();
