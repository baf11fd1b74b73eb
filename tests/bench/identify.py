#!/usr/bin/python3
"""Measures how often `spectrumd detect` says rightly what a transmission is."""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import modulations  # noqa: E402

TARGETS = {"modulation": " (target 95 % right, under 2 % wrong)"}


def shares(counts: Counter[str]) -> str:
    return ", ".join(f"{100 * counts[name] / counts.total():.1f} % {name}"
                     for name in ("right", "wrong", "unknown") if counts[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="of each kind")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--snr", type=float, nargs="+", default=[15, 15, 15, 20, 30],
                        help="dB in a signal's own band, to choose from")
    arguments = parser.parse_args()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for number, (kind, make) in enumerate(modulations.KINDS.items()):
        rng = np.random.default_rng([arguments.seed, number])
        planted = [make(rng) for _ in range(arguments.count)]
        events = modulations.identify(planted, rng, snrs_db=arguments.snr)
        fields: dict[str, Counter[str]] = defaultdict(Counter)
        for sent, event in zip(planted, events):
            is_right = modulations.verdict(sent, event, "modulation") == "right"
            for key in sent.truth if is_right else ["modulation"]:
                fields[key][modulations.verdict(sent, event, key)] += 1
            if kind in ("ook", "sensor fsk") and event.get("rtl_433_flex"):
                fields["rtl_433_flex"][
                    "right" if modulations.flex_gives_bits(sent, event) else "wrong"] += 1
        for key, counts in fields.items():
            print(f"{kind:10} {key:14} {shares(counts)}", flush=True)
            totals[key] += counts
    for key, counts in totals.items():
        print(f"{'all':10} {key:14} {shares(counts)} of {counts.total()}{TARGETS.get(key, '')}")


if __name__ == "__main__":
    main()
