# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Both drivers in one boot, with instructions for a clock."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .. import build, machine
from ..cache import CHECKOUT, RigError
from . import figures, steps

DATA_PATH = ("calls", "steps", "shapes")
EVERYTHING = ("user", "connect", *DATA_PATH, "objects", "fio")


@dataclass(frozen=True)
class Run:
    rows: list[figures.Row]
    # By driver and call, the instructions of each function.
    profiles: dict[str, dict[str, dict[str, int]]]
    # Our instructions that write to a line that another link's write to as well.
    shared_writes: list[str]


def boot(kernel: str, parts: Sequence[str], drivers: Sequence[str]) -> dict[str, str]:
    build.user_tests()
    options = machine.Options(
        command=["env", f"DRIVERS={' '.join(drivers)}", "/src/tests/guest/bench", *parts],
        kernel=kernel,
        icount=True,
        modules=[CHECKOUT / "tests/consumer"],
        seed=2,
        timeout=1800,
    )
    result = machine.run(options)
    if result.status != 0 or result.problems:
        raise RigError("\n".join(["the benchmark failed:", result.output(), *result.problems]))
    texts = {driver: (result.logs / f"{driver}.tsv").read_text() for driver in drivers}
    result.discard()
    return texts


def measure(kernel: str, parts: Sequence[str]) -> Run:
    texts = boot(kernel, parts, machine.DRIVERS)
    values = {driver: figures.parse(text) for driver, text in texts.items()}
    traces = {driver: links for driver, text in texts.items() if (links := steps.parse(text))}
    for driver, links in traces.items():
        values[driver].update(steps.count(links[0]))
    return Run(
        figures.pair(*values.values()),
        {driver: steps.profile(links[0]) for driver, links in traces.items()},
        steps.shared_writes(traces["mlx5_rdma"]) if traces else [],
    )


def growth(kernel: str) -> dict[str, tuple[int, int]]:
    """Our instructions among few objects, and among ten times as many."""
    values = figures.parse(boot(kernel, ["scale"], ["mlx5_rdma"])["mlx5_rdma"])
    return {
        work: (few, values["tenfold", work])
        for (measure, work), few in values.items()
        if measure == "few"
    }
