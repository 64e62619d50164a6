# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The figures in Documentation/performance.md, which are also what a change is held to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..cache import CHECKOUT
from .figures import HEADINGS, MEAN, Row

PAGE = CHECKOUT / "Documentation/performance.md"
CHART = CHECKOUT / "Documentation/performance.svg"
KERNELS = ("6.12", "7.3")
RATIOS = ("call", "shape", "variant")
# These vary too much from run to run for a change to be held to them.
ROUGH_RATIOS = ("fio", "registration")
# Each other table: its heading, its measures, and whether it sums over all work.
SUMMARIES = {
    "card": ("Summed over the 19 I/Os", ("doorbells", "wqe_bytes", "dma_reads"), True),
    "steps": ("Summed over 17 calls", ("barriers", "locked", "lines"), True),
    "control": ("Work", ("commands", "mkeys", "context_pages", "host_bytes"), False),
    "paging": ("Work", ("paging",), False),
}
BAR_PIXELS, ROW_PIXELS, LABEL_PIXELS = 400, 22, 190


def recorded(kernel: str) -> dict[str, float]:
    """Return the documented ratio of each call and each shape."""
    cell = r" (\d+) / (\d+) \| \d\.\d\d \|"
    rows = re.findall(rf"^\| ([^|]+) \|{cell * len(KERNELS)}$", PAGE.read_text(), re.MULTILINE)
    at = 1 + 2 * KERNELS.index(kernel)
    return {row[0]: int(row[at]) / int(row[at + 1]) for row in rows}


def line(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def ratio_table(runs: dict[str, list[Row]], measure: str) -> Iterator[str]:
    yield line(HEADINGS[measure], *(word for kernel in KERNELS for word in (kernel, "Ratio")))
    yield "|---" + "|--:" * 2 * len(KERNELS) + "|"
    for rows in zip(*([row for row in runs[k] if row.measure == measure] for k in KERNELS)):
        cells = (cell for row in rows for cell in (f"{row.ours} / {row.stock}", f"{row.ratio:.2f}"))
        yield line(rows[0].work, *cells)


def summary_table(runs: dict[str, list[Row]], name: str) -> Iterator[str]:
    heading, measures, summed = SUMMARIES[name]
    cells: dict[str, dict[str, list[Row]]] = {}
    for kernel, rows in runs.items():
        for row in (row for row in rows if row.measure in measures):
            label = HEADINGS[row.measure] + ("" if summed else f": {row.work}")
            cells.setdefault(label, {}).setdefault(kernel, []).append(row)
    kernels = [kernel for kernel in runs if any(kernel in cell for cell in cells.values())]
    yield line(heading, *kernels)
    yield "|---" + "|--:" * len(kernels) + "|"
    for label, by_kernel in cells.items():
        groups = (by_kernel.get(kernel, []) for kernel in kernels)
        sums = (
            f"{sum(r.ours for r in g)} / {sum(r.stock for r in g)}" if g else "" for g in groups
        )
        yield line(label, *sums)


def growth_table(growth: dict[str, tuple[int, int]]) -> Iterator[str]:
    yield line("Instructions to", "Among these", "Among ten times as many", "Growth")
    yield "|---|--:|--:|--:|"
    for work, (few, many) in growth.items():
        yield line(work, few, many, f"{round(100 * many / few) - 100}%")


def chart(rows: list[Row]) -> Iterator[str]:
    shapes = [row for row in rows if row.measure == "shape"]
    width, height = LABEL_PIXELS + BAR_PIXELS + 20, ROW_PIXELS * (len(shapes) + 2)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    yield '     font-family="sans-serif" font-size="12" fill="#222">'
    yield f'<rect width="{width}" height="{height}" fill="#fff"/>'
    yield (
        '<text x="8" y="18" font-weight="bold">Instructions for one I/O on Linux 6.12: '
        "mlx5_rdma (blue) as a share of mlx5_ib (grey)</text>"
    )
    for number, row in enumerate(shapes):
        y, length = ROW_PIXELS * number + 32, round(BAR_PIXELS * row.ratio)
        weight = ' font-weight="bold"' if row.work == MEAN else ""
        bar = f'<rect x="{LABEL_PIXELS}" y="{y}" height="16"'
        label = f'<text x="{LABEL_PIXELS - 8}" y="{y + 12}" text-anchor="end"'
        yield f"{label}{weight}>{row.work}</text>"
        yield f'{bar} width="{BAR_PIXELS}" fill="#ddd"/>{bar} width="{length}" fill="#1f66b3"/>'
        yield f'<text x="{LABEL_PIXELS + length + 6}" y="{y + 12}"{weight}>{row.ratio:.2f}</text>'
    yield "</svg>"


def update(runs: dict[str, list[Row]], growth: dict[str, tuple[int, int]]) -> None:
    """Replace the table that follows each marker."""
    tables = {measure: ratio_table(runs, measure) for measure in (*RATIOS, *ROUGH_RATIOS)}
    tables |= {name: summary_table(runs, name) for name in SUMMARIES}
    tables["growth"] = growth_table(growth)
    PAGE.write_text(
        re.sub(
            r"(<!-- figures: (\w+) -->\n)(\|.*\n)*",
            lambda match: match[1] + "\n".join(tables[match[2]]) + "\n",
            PAGE.read_text(),
        )
    )
    CHART.write_text("\n".join(chart(runs[KERNELS[0]])) + "\n")
