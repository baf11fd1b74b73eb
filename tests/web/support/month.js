// A month of imported history with known contents.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { BINARY } from "./daemon.js";

export const [HOUR, DAY] = [3600, 86400];
export const START = Date.parse("2026-03-01T00:00:00Z") / 1000;
export const LOG_STEP_S = 600;
/** In one row of the log only. */
export const BURST = { hz: 433.5e6, db: -20, time: START + 11 * DAY + 14 * HOUR };
/** On for the first six hours of each day. */
export const DAILY = { hz: 434e6, db: -40 };
const GAP = { from: START + 20 * DAY, to: START + 24 * DAY };

/** A month as rtl_power logs it: 200 bins of 10 kHz at -70 dB, each row stamped at its end. */
export function importMonth(folder) {
  const lines = [];
  for (let time = START; time < START + 30 * DAY; time += LOG_STEP_S) {
    if (time >= GAP.from && time < GAP.to) continue;
    const levels = Array(200).fill(-70);
    if (time === BURST.time) levels[(BURST.hz - 433e6) / 1e4] = BURST.db;
    if (time % DAY < 6 * HOUR) levels[(DAILY.hz - 433e6) / 1e4] = DAILY.db;
    const stamp = new Date((time + LOG_STEP_S) * 1000).toISOString().slice(0, 19).split("T");
    lines.push([...stamp, 433e6, 435e6, "10000.00", 100, ...levels, -70].join(", "));
  }
  fs.writeFileSync(`${folder}/month.csv`, `${lines.join("\n")}\n`);
  const flags = ["--state-dir", `${folder}/state`, "--receiver", "month"];
  execFileSync(BINARY, ["import", `${folder}/month.csv`, ...flags], {
    env: { ...process.env, TZ: "UTC" },
    stdio: "pipe",
  });
}
