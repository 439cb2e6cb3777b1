// The GLSL of each thing that is drawn, as a vertex and a fragment shader.

/** Pieces per row of the state texture. Each takes three texels. */
export const ROW = 1024;

const COMMON = `#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;
uniform vec3 eye;
uniform mat3 axes;
uniform vec3 lens;
uniform sampler2D states;
uniform sampler2D layers;

vec4 project(vec3 at) {
  vec3 seen = (at - eye) * axes;
  return vec4(seen.xy * lens.xy, -seen.z - 2.0 * lens.z, -seen.z);
}

vec4 state(uint piece, int part) {
  return texelFetch(states, ivec2(3 * int(piece % ${ROW}u) + part, piece / ${ROW}u), 0);
}

bool isShown(uint piece) {
  float layer = state(piece, 0).w;
  return layer >= 0.0 && texelFetch(layers, ivec2(layer, 0), 0).r > 0.0;
}

const vec4 HIDDEN = vec4(0.0, 0.0, -2.0, 1.0);
const vec3 SUN = vec3(0.48, 0.77, 0.42);
`;

const PIECES = [
  `layout(location = 0) in vec3 position;
  layout(location = 1) in uint piece;
  layout(location = 2) in vec4 colour;
  uniform int colouring;
  uniform float top;
  uniform int picked;
  out vec3 place;
  flat out vec3 paint;
  flat out uint id;

  const vec3 RAMP[5] = vec3[](
    vec3(0.2, 0.31, 0.69), vec3(0.17, 0.69, 0.79), vec3(0.42, 0.79, 0.32),
    vec3(0.93, 0.85, 0.17), vec3(0.93, 0.2, 0.17));

  void main() {
    vec4 turn = state(piece, 1);
    vec4 values = state(piece, 2);
    place = state(piece, 0).xyz + position
      + 2.0 * cross(turn.xyz, cross(turn.xyz, position) + turn.w * position);
    gl_Position = isShown(piece) ? project(place) : HIDDEN;
    paint = colour.rgb;
    if (colouring == 1) {
      uvec3 mixed = (uint(values.x) + 1u) * uvec3(2654435761u, 2246822519u, 3266489917u);
      paint = 0.3 + 0.65 * vec3(mixed >> 24) / 255.0;
    } else if (colouring > 1) {
      float along = 3.999 * clamp(values[colouring - 1] / top, 0.0, 1.0);
      paint = mix(RAMP[int(along)], RAMP[int(along) + 1], fract(along));
    }
    if (int(piece) == picked) paint = vec3(1.0, 0.25, 0.8);
    id = piece + 1u;
  }`,
  `in vec3 place;
  flat in vec3 paint;
  flat in uint id;
  uniform bool isPicking;
  out vec4 pixel;

  void main() {
    vec3 normal = normalize(cross(dFdx(place), dFdy(place)));
    float light = 0.34 + 0.12 * normal.y + 0.1 * dot(normal, axes[2]) + 0.7 * max(dot(normal, SUN), 0.0);
    pixel = vec4(paint * pow(light, 0.6), 1.0);
    if (isPicking) pixel = vec4(uvec4(id, id >> 8, id >> 16, id >> 24) & 255u) / 255.0;
  }`,
];

const BONDS = [
  `layout(location = 0) in uint piece;
  layout(location = 1) in uint breaks;
  uniform int frame;
  out float shown;

  void main() {
    gl_Position = project(state(piece, 0).xyz);
    shown = isShown(piece) && uint(frame) < breaks ? 1.0 : 0.0;
  }`,
  `in float shown;
  out vec4 pixel;

  void main() {
    if (shown < 0.999) discard;
    pixel = vec4(1.0, 0.85, 0.1, 0.55);
  }`,
];

const DEBRIS = [
  `layout(location = 0) in vec4 speck;
  layout(location = 1) in vec4 colour;
  uniform float height;
  out vec4 paint;

  void main() {
    gl_Position = project(speck.xyz);
    gl_PointSize = max(0.5 * height * lens.y * speck.w / gl_Position.w, 1.0);
    paint = colour;
  }`,
  `in vec4 paint;
  uniform bool isDust;
  out vec4 pixel;

  void main() {
    vec2 offset = 2.0 * gl_PointCoord - 1.0;
    float thickness = 1.0 - dot(offset, offset);
    if (thickness < 0.0) discard;
    pixel = isDust ? vec4(paint.rgb, paint.a * thickness * thickness) : vec4(paint.rgb * (0.8 - 0.25 * offset.y), 1.0);
  }`,
];

const BACKDROP = [
  `out vec3 sight;

  void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
    gl_Position = vec4(corner, 0.0, 1.0);
    sight = axes * vec3(corner / lens.xy, -1.0);
  }`,
  `in vec3 sight;
  uniform float floorHeight;
  uniform float square;
  out vec4 pixel;

  void main() {
    const vec3 HORIZON = vec3(0.7, 0.76, 0.82);
    float rise = normalize(sight).y;
    float reach = (floorHeight - eye.y) / min(sight.y, -1e-6);
    vec2 at = (eye + sight * reach).xz / square;
    vec2 width = fwidth(at);
    vec2 line = (1.0 - min(abs(fract(at + 0.5) - 0.5) / width, 1.0)) * max(1.0 - 4.0 * width, 0.0);
    bool hasFloor = floorHeight > -1e20 && reach > 0.0;
    vec3 below = vec3(0.36, 0.38, 0.4) + (hasFloor ? 0.1 * max(line.x, line.y) : 0.0);
    pixel = vec4(mix(HORIZON, rise > 0.0 ? vec3(0.42, 0.56, 0.78) : below, abs(rise) / (abs(rise) + 0.04)), 1.0);
  }`,
];

/** @param {string[]} pair */
const whole = (pair) => pair.map((source) => COMMON + source);

export const SOURCES = {
  pieces: whole(PIECES),
  bonds: whole(BONDS),
  debris: whole(DEBRIS),
  backdrop: whole(BACKDROP),
};
