"""rtl_power logs with planted episodes of interference."""

import time

import numpy as np

from support.daemon import run

START_S = 1_792_800_000  # 2026-10-24 00:00 UTC, the day before Europe's clocks go back
LOW_HZ, BIN_HZ = 7_000_000, 1000
NOISE_DB, CARRIER_DB, CARRIER_BIN = -42, -12, 74


def quiet_levels(rows, bins=200, seed=1):
    """Noise beside a steady carrier."""
    levels = np.random.default_rng(seed).normal(NOISE_DB, 0.4, (rows, bins))
    levels[:, CARRIER_BIN] += CARRIER_DB - NOISE_DB
    return levels


def add_power(levels, rows, bins, level_db):
    levels[rows, bins] = 10 * np.log10(10 ** (levels[rows, bins] / 10) + 10 ** (level_db / 10))


def import_levels(state_dir, levels, row_s, start_s=START_S, receiver="roof"):
    """Rows of NaN are left out."""
    lines = []
    for index, row in enumerate(levels):
        if not np.isnan(row[0]):
            stamp = time.strftime("%F, %T", time.gmtime(start_s + (index + 1) * row_s))
            cells = ("%.1f, " * len(row) + "%.1f") % (*row, row[-1])
            lines.append(f"{stamp}, {LOW_HZ}, {LOW_HZ + len(row) * BIN_HZ}, {BIN_HZ}.00, 64, "
                         f"{cells}\n")
    state_dir.parent.mkdir(parents=True, exist_ok=True)
    path = state_dir.parent / "log.csv"
    path.write_text("".join(lines))
    result = run("import", path, "--state-dir", state_dir, "--receiver", receiver,
                 env={"TZ": "UTC"})
    assert result.returncode == 0, result.stderr
