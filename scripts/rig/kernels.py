# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Guest kernels: Debian's own builds, and a debug build of Debian's source.

Each is a cache entry, mounted at /kernel, that holds `vmlinuz`, `modules/RELEASE`, the
link `build` to its kbuild tree, and `version`, the Debian version it came from.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from . import cache, root
from .cache import RIG

# Series, and the Debian suite that carries it.
STOCK = {"6.1": "bookworm", "6.12": "trixie", "7.3": "trixie-backports"}
DEBUG_SERIES = "6.12"
NEWEST = "7.3"
NAMES = (*STOCK, "debug")


@dataclass(frozen=True)
class Kernel:
    name: str
    path: Path

    @property
    def release(self) -> str:
        return next((self.path / "modules").iterdir()).name

    @property
    def version(self) -> str:
        return (self.path / "version").read_text().strip()


def set_up(what: str, action: str, series: str, target: Path) -> None:
    argv = ["/src/scripts/rig/get-kernel", action, series, STOCK[series]]
    log = cache.folder() / f"{target.name.removesuffix('.partial')}.log"
    cache.step(what, root.command(argv, {"/kernel": target}), log)


def stock(series: str) -> Path:
    def make(target: Path) -> None:
        set_up(f"fetching Debian's Linux {series} (once, about a minute)", "stock", series, target)

    return cache.entry(f"linux-{series}", make, gib=2)


def debug() -> Path:
    def make(target: Path) -> None:
        what = "building the debug kernel (once, about 30 CPU minutes; safe to interrupt)"
        set_up(what, "debug", DEBUG_SERIES, target)

    options = re.findall(r"^CONFIG_.*", (RIG / "debug.config").read_text(), re.MULTILINE)
    key = cache.digest(Kernel(DEBUG_SERIES, stock(DEBUG_SERIES)).version, *sorted(options))
    return cache.entry(f"linux-debug-{key}", make, gib=5, resume=True)


def source() -> Path:
    """An unbuilt tree, for other architectures."""

    def make(target: Path) -> None:
        set_up(f"fetching the source of Linux {DEBUG_SERIES}", "source", DEBUG_SERIES, target)

    return cache.entry(f"linux-source-{DEBUG_SERIES}", make, gib=3)


def get(name: str) -> Kernel:
    root.path()
    return Kernel(name, debug() if name == "debug" else stock(name))
