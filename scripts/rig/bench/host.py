# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The same calls and shapes on this machine's own card, in cycles."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from mlx5_rdma.cards import main_gid

from .. import cache
from ..cache import CHECKOUT, RigError
from . import figures

DEVICES = Path("/sys/class/infiniband")
CASES = Path("/sys/kernel/debug/consumer")


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RigError(f"{' '.join(map(str, command))} failed:\n{done.stderr.strip()}")


def choose_device(name: str) -> Path:
    ports = {path.parents[1].name: path for path in sorted(DEVICES.glob("*/ports/1"))}
    active = [device for device, port in ports.items() if "ACTIVE" in (port / "state").read_text()]
    if name and name not in ports:
        raise RigError(f"there is no RDMA device {name}; this host has {list(ports) or 'none'}")
    if name not in active and (name or not active):
        raise RigError(f"the benchmark needs an active port, and {name or 'this host'} has none")
    return DEVICES / (name or active[0])


def driver_of(device: Path) -> str:
    modules = (device / "device").glob("mlx5_core.rdma.*/driver/module")
    return next((module.resolve().name for module in modules), "another driver")


def read_cases(device: Path, module: Path) -> str:
    run("insmod", module, f"device={device.name}", f"gid_index={main_gid(device)}")
    try:
        outputs = [(CASES / f"bench_{part}").read_text() for part in ("calls", "shapes")]
    finally:
        run("rmmod", "consumer")
    for output in outputs:
        if not output.endswith("\nok\n"):
            raise RigError(f"the benchmark failed: {output.splitlines()[-1]}")
    return "".join(outputs)


def measure(device: Path, module: Path | None) -> str:
    if module:
        return read_cases(device, module)
    headers = Path("/lib/modules", os.uname().release, "build")
    if not (headers / "Makefile").exists():
        raise RigError(f"{headers} is missing; install the running kernel's headers")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(CHECKOUT / "tests/consumer", folder, dirs_exist_ok=True)
        cache.say("building the benchmark's module")
        run("make", f"-j{os.cpu_count()}", "-C", headers, f"M={folder}", "modules")
        return read_cases(device, Path(folder, "consumer.ko"))


def report(name: str, module: Path | None) -> Iterator[str]:
    """Each run is kept, so that the one on the other driver can stand beside it."""
    device = choose_device(name)
    if os.geteuid():
        raise RigError("the benchmark loads a module, so it needs root")
    driver = driver_of(device)
    text = measure(device, module)
    card = (device / "node_guid").read_text().strip().replace(":", "")
    kept = {
        owner: cache.folder() / f"bench-{card}-{os.uname().release}-{owner}.tsv"
        for owner in ("mlx5_rdma", "mlx5_ib")
    }
    if driver in kept:
        kept[driver].write_text(text)

    yield f"Ticks of the cycle counter on {device.name}, which {driver} drives."
    if driver in kept and all(path.exists() for path in kept.values()):
        yield "The other driver's figures are from its last run on this card and kernel."
        rows = figures.pair(*(figures.parse(path.read_text()) for path in kept.values()))
        yield from figures.table(rows, "Cycles")
        return
    for (_, work), value in figures.with_mean(figures.parse(text)).items():
        yield f"  {work:36} {value:9}"
    yield "Run this again under the other driver to compare the two."
