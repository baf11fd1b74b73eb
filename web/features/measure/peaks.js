import { binsWithin, frequencyOf } from "../../base/spectrum.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Spectrum } from "../../base/spectrum.js" */

/** The frequencies of the bins that stand `excursionDb` over the dips on both sides, strongest
 * first. The strongest bin always counts.
 * @param {Spectrum} spectrum @param {Range} range @param {number} excursionDb */
export function findPeaks(spectrum, range, excursionDb) {
  const { levels } = spectrum;
  const { first, end } = binsWithin(spectrum, range.startHz, range.stopHz);
  const peaks = [];
  let strongest = -1;
  let candidate = -1;
  let dip = Infinity;
  for (let bin = first; bin < end; bin++) {
    const level = levels[bin];
    if (level > (levels[strongest] ?? -Infinity)) strongest = bin;
    if (candidate < 0) {
      if (level < dip) dip = level;
      if (level >= dip + excursionDb) candidate = bin;
    } else if (level > levels[candidate]) {
      candidate = bin;
    } else if (level <= levels[candidate] - excursionDb) {
      peaks.push(candidate);
      candidate = -1;
      dip = level;
    }
  }
  if (strongest >= 0 && !peaks.includes(strongest)) peaks.push(strongest);
  return peaks.sort((a, b) => levels[b] - levels[a]).map((bin) => frequencyOf(spectrum, bin));
}
