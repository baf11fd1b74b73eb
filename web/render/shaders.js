// The waterfall's shaders. All frequencies are turned into bin positions beforehand, in double
// precision, because a float cannot tell hertz apart at 10 GHz.

export const VERTEX_SHADER = `#version 300 es
void main() {
  // One triangle that covers the viewport.
  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}`;

/** What a line holds in place of a slot in the ring. */
export const NO_ROW = -1;
export const GAP = -2;
/** A level that stands for no data. */
export const NOTHING = -1000;

export const FRAGMENT_SHADER = `#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D ring;      // a row of levels in each slot
uniform sampler2D lines;     // for each line: (slot, bins, dB to add, coarse), (first bin, bins a pixel)
uniform sampler2D reference; // for each column, the level to subtract
uniform sampler2D palette;
uniform int height;
uniform int linePixels;
uniform vec2 colourRange;
out vec4 colour;

const vec4 EMPTY = vec4(0.024, 0.031, 0.047, 1);
const vec4 COARSE = vec4(0.30, 0.34, 0.41, 1);
const vec4 HATCH = vec4(0.20, 0.17, 0.13, 1);
const float NOTHING = float(${NOTHING});

// The bins whose centres lie in the pixel, or else the one under its middle.
float strongest(int slot, int bins, float low, float high) {
  bool none = ceil(low) >= ceil(high);
  float first = none ? floor((low + high) / 2.0 + 0.5) : ceil(low);
  float end = none ? first + 1.0 : ceil(high);
  int endBin = int(clamp(end, 0.0, float(bins)));
  float level = NOTHING;
  for (int bin = int(clamp(first, 0.0, float(bins))); bin < endBin; bin++)
    level = max(level, texelFetch(ring, ivec2(bin, slot), 0).r);
  return level;
}

void main() {
  int x = int(gl_FragCoord.x);
  int y = height - 1 - int(gl_FragCoord.y);
  vec4 row = texelFetch(lines, ivec2(0, y / linePixels), 0);
  if (row.x < 0.0) {
    bool stripe = row.x == float(${GAP}) && ((x + y) / linePixels & 7) < 2;
    colour = stripe ? HATCH : EMPTY;
    return;
  }
  vec2 place = texelFetch(lines, ivec2(1, y / linePixels), 0).xy;
  // The overlap with the next pixel covers rounding, which could else drop a bin between the two.
  float low = place.x + place.y * float(x);
  float level = strongest(int(row.x), int(row.y), low, low + place.y * 1.002);
  float base = texelFetch(reference, ivec2(x, 0), 0).r;
  float share = (level + row.z - base - colourRange.x) / (colourRange.y - colourRange.x);
  share = clamp(share, 0.0, 1.0);
  if (min(level, base) == NOTHING) colour = EMPTY;
  else if (row.w > 0.0) colour = mix(EMPTY, COARSE, share * share);
  else colour = texelFetch(palette, ivec2(int(share * 255.0 + 0.5), 0), 0);
}`;
