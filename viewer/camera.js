// A camera that orbits a point.

const STEEPEST = 1.55;
/** A drag of fewer pixels than this is a click. */
const CLICK = 4;

export class Camera {
  /**
   * @param {[number, number, number]} eye The camera's position. It looks at the origin.
   * @param {number} fieldOfView The vertical field of view, in radians.
   */
  constructor([x, y, z], fieldOfView) {
    this.slope = Math.tan(fieldOfView / 2);
    this.target = [0, 0, 0];
    this.distance = Math.hypot(x, y, z) || 1;
    this.yaw = Math.atan2(x, z);
    this.pitch = Math.atan2(y, Math.hypot(x, z));
  }

  /** The camera's right, up and back axes. */
  axes() {
    const [sin, cos] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    const [rise, level] = [Math.sin(this.pitch), Math.cos(this.pitch)];
    return [
      [cos, 0, -sin],
      [-sin * rise, level, -cos * rise],
      [sin * level, rise, cos * level],
    ];
  }

  eye() {
    const back = this.axes()[2];
    return this.target.map((at, axis) => at + back[axis] * this.distance);
  }

  /**
   * The projection's scales on x and y, and the depth of the near plane.
   * @param {number} aspect
   */
  lens(aspect) {
    const zoom = 1 / this.slope;
    return [zoom / aspect, zoom, this.distance / 50];
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} moved
   * @param {(x: number, y: number) => void} clicked
   */
  follow(canvas, moved, clicked) {
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (event.buttons === 0) return;
      const [x, y] = [event.movementX, event.movementY];
      dragged += Math.hypot(x, y);
      if (event.shiftKey || event.buttons > 1) {
        const [right, up] = this.axes();
        const pixel = (2 * this.distance * this.slope) / canvas.clientHeight;
        this.target = this.target.map((at, axis) => at + (up[axis] * y - right[axis] * x) * pixel);
      } else {
        this.yaw -= x / 200;
        this.pitch = Math.max(-STEEPEST, Math.min(STEEPEST, this.pitch + y / 200));
      }
      moved();
    };
    canvas.onpointerup = (event) => {
      if (dragged < CLICK && event.button === 0) clicked(event.offsetX, event.offsetY);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.distance *= Math.exp(Math.max(-0.3, Math.min(0.3, event.deltaY / 600)));
      moved();
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
  }
}
