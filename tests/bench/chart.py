#!/usr/bin/python3
"""Draws engine_bench's --csv files as an SVG chart, and prints them as a Markdown table.

Where several files hold the same measurement, the median run stands for them.
"""

import argparse
import csv
import re
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

PANEL_WIDTH, PANEL_HEADING, BAR_PITCH, BAR_HEIGHT = 440, 64, 26, 18
LABEL_WIDTH, BARS_WIDTH, MARGIN, COLUMNS = 64, 290, 16, 2
INK, FAINT_INK, MET, SHORT = "#22252b", "#656b76", "#1456b8", "#ef8a3c"


@dataclass
class Result:
    size: int
    ours_per_s: float
    other_per_s: float
    target: float
    ratio_range: tuple[float, float] | None = None  # over several runs

    @property
    def ratio(self) -> float:
        return self.ours_per_s / self.other_per_s


Comparisons = dict[tuple[str, str], list[Result]]  # by device and name


def median(runs: list[Result]) -> Result:
    """The run of the middle ratio, or without a peer the middle speed; of two, the lower."""
    ranked = sorted(runs, key=lambda run: run.ours_per_s / (run.other_per_s or 1))
    middle = ranked[(len(ranked) - 1) // 2]
    if len(runs) == 1 or not middle.other_per_s:
        return middle
    return replace(middle, ratio_range=(ranked[0].ratio, ranked[-1].ratio))


def read(paths: list[Path]) -> Comparisons:
    runs: dict[tuple[str, str], dict[int, list[Result]]] = {}
    for path in paths:
        for row in csv.DictReader(path.read_text().splitlines()):
            result = Result(int(row["fft_size"]), float(row["ours_per_s"]),
                            float(row["other_per_s"]), float(row["target"]))
            by_size = runs.setdefault((row["device"], row["comparison"]), {})
            by_size.setdefault(result.size, []).append(result)
    return {key: [median(same) for same in by_size.values()] for key, by_size in runs.items()}


def add(parent: ElementTree.Element, tag: str, text: str = "",
        **attributes: float | str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {
        name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
        for name, value in attributes.items()})
    element.text = text
    return element


def draw_panel(panel: ElementTree.Element, device: str, name: str, results: list[Result]) -> None:
    add(panel, "text", re.sub("^([^/]*)/", r"\1 over ", name), y=18, font_weight="bold")
    add(panel, "text", device, y=36, fill=FAINT_INK, font_size=12)
    scale = BARS_WIDTH / max(max(result.ratio, result.target) for result in results)
    for index, result in enumerate(results):
        top = PANEL_HEADING - BAR_HEIGHT + index * BAR_PITCH
        add(panel, "text", str(result.size), x=LABEL_WIDTH - 6, y=top + 14, text_anchor="end")
        add(panel, "rect", x=LABEL_WIDTH, y=top, width=result.ratio * scale, height=BAR_HEIGHT,
            fill=MET if result.ratio >= result.target else SHORT)
        add(panel, "rect", x=LABEL_WIDTH + result.target * scale - 2, y=top - 3, width=4,
            height=BAR_HEIGHT + 6, stroke="white")
        add(panel, "text", f"{result.ratio:.2f}×", y=top + 14,
            x=LABEL_WIDTH + max(result.ratio, result.target) * scale + 8)


def draw(comparisons: Comparisons) -> str:
    """One panel for each comparison that has targets."""
    panels = {key: aimed for key, results in comparisons.items()
              if (aimed := [result for result in results if result.target])}
    panel_height = PANEL_HEADING + BAR_PITCH * max(map(len, panels.values()), default=0)
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = 3 * MARGIN + -(-len(panels) // COLUMNS) * panel_height
    svg = ElementTree.Element("svg", {
        "xmlns": "http://www.w3.org/2000/svg", "width": str(width), "height": str(height),
        "font-family": "sans-serif", "font-size": "13", "fill": INK})
    add(svg, "rect", width=width, height=height, fill="white")
    for index, ((device, name), results) in enumerate(panels.items()):
        left = MARGIN + index % COLUMNS * PANEL_WIDTH
        top = MARGIN + index // COLUMNS * panel_height
        draw_panel(add(svg, "g", transform=f"translate({left} {top})"), device, name, results)
    add(svg, "text", "Speed ratio at each FFT size. The mark is the target; orange falls short.",
        x=MARGIN, y=height - MARGIN, fill=FAINT_INK, font_size=12)
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, "unicode") + "\n"


def cell(result: Result) -> str:
    if not result.other_per_s:
        return f"{result.ours_per_s / 1e6:.0f}"
    target = f", target {result.target:g}×" if result.target else ""
    spread = "; runs {:.2f} to {:.2f}".format(*result.ratio_range) if result.ratio_range else ""
    return (f"**{result.ratio:.2f}×** ({result.ours_per_s / 1e6:.0f} / "
            f"{result.other_per_s / 1e6:.0f}{target}{spread})")


def tabulate(comparisons: Comparisons) -> str:
    sizes = sorted({result.size for results in comparisons.values() for result in results})
    lines = []
    for device in dict.fromkeys(device for device, _ in comparisons):
        rows = [[f"MS/s on {device}", *(f"N={size}" for size in sizes)], ["---"] * (len(sizes) + 1)]
        for (row_device, name), results in comparisons.items():
            cells = {result.size: cell(result) for result in results}
            if row_device == device:
                rows.append([name, *(cells.get(size, "") for size in sizes)])
        lines += [f"| {' | '.join(row)} |" for row in rows] + [""]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", metavar="CSV")
    parser.add_argument("--svg", type=Path, required=True, help="the chart to write")
    arguments = parser.parse_args()
    comparisons = read(arguments.results)
    arguments.svg.write_text(draw(comparisons), encoding="utf-8")
    print(tabulate(comparisons))


if __name__ == "__main__":
    main()
