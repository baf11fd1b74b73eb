// The waterfall's shaders. All frequencies are turned into bin positions beforehand, in double
// precision, because a float cannot tell hertz apart at 10 GHz.
import { MAX_HISTORY_ROWS } from "../model/history_cache.js";
import { ROW_CAPACITY } from "../model/rows.js";

export const VERTEX_SHADER = `#version 300 es
void main() {
  // One triangle that covers the viewport.
  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}`;

/** Slots in the ring of rows: the live ones, then the history's. */
export const LIVE_SLOTS = ROW_CAPACITY;
export const SLOTS = LIVE_SLOTS + MAX_HISTORY_ROWS;
/** What a line holds in place of its count of live rows. */
export const GAP = -1;
/** A level that stands for no data. */
export const NOTHING = -1000;

export const FRAGMENT_SHADER = `#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D ring;      // a row of levels in each slot
uniform sampler2D rowGrids;    // for each slot: (first bin, bins a pixel, bins or -bins if coarse, dB to add)
uniform sampler2D lines;     // for each line: (first live slot, count, first history slot, count)
uniform sampler2D reference; // for each column: (dB to subtract, left and right edge of what it shows)
uniform sampler2D palette;
uniform int height;
uniform int linePixels;
uniform bool useMean;
uniform vec2 colourRange;
out vec4 colour;

const vec4 EMPTY = vec4(0.024, 0.031, 0.047, 1);
const vec4 COARSE = vec4(0.30, 0.34, 0.41, 1);
const vec4 HATCH = vec4(0.13, 0.115, 0.10, 1);
const float DB_PER_DOUBLING = 3.0103;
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

// Merges rows between two edges. Gives the level, and 1 if a row was coarse.
vec2 merged(int first, int count, int wrap, vec2 edges) {
  float level = NOTHING, power = 0.0, found = 0.0, coarse = 0.0;
  for (int row = 0; row < count; row++) {
    int slot = first + row < wrap ? first + row : first + row - wrap;
    vec4 grid = texelFetch(rowGrids, ivec2(0, slot), 0);
    // The overlap with the next pixel covers rounding, which could otherwise drop a bin between the two.
    float low = grid.x + grid.y * edges.x;
    float own = strongest(slot, int(abs(grid.z)), low, low + grid.y * (edges.y - edges.x + 0.002));
    if (own == NOTHING) continue;
    level = max(level, own + grid.w);
    if (useMean) power += exp2((own + grid.w) / DB_PER_DOUBLING);
    found++;
    coarse = float(grid.z < 0.0);
  }
  return vec2(useMean && found > 1.0 ? log2(power / found) * DB_PER_DOUBLING : level, coarse);
}

void main() {
  int x = int(gl_FragCoord.x);
  int y = height - 1 - int(gl_FragCoord.y);
  ivec4 line = ivec4(texelFetch(lines, ivec2(0, y / linePixels), 0));
  if (line.y <= 0 && line.w == 0) {
    colour = line.y == ${GAP} && ((x + y) / linePixels & 7) < 2 ? HATCH : EMPTY;
    return;
  }
  vec3 column = texelFetch(reference, ivec2(x, 0), 0).xyz;
  vec2 seen = merged(line.x, line.y, ${LIVE_SLOTS}, column.yz);
  if (seen.x == NOTHING) seen = merged(line.z, line.w, ${SLOTS}, column.yz);
  float base = column.x;
  float share = clamp((seen.x - base - colourRange.x) / (colourRange.y - colourRange.x), 0.0, 1.0);
  if (min(seen.x, base) == NOTHING) colour = EMPTY;
  else if (seen.y > 0.0) colour = mix(EMPTY, COARSE, share * share);
  else colour = texelFetch(palette, ivec2(int(share * 255.0 + 0.5), 0), 0);
}`;
