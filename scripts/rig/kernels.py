# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Guest kernels: Debian's own builds, and two builds of Debian's source.

Each is a cache entry, mounted at /kernel, that holds `vmlinuz`, `modules/RELEASE`, the
link `build` to its kbuild tree, and `version`, the Debian version it came from.
"""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import cache, root
from .cache import RIG

# Series, and the Debian suite that carries it.
STOCK = {"6.1": "bookworm", "6.12": "trixie", "7.3": "trixie-backports"}
# Series of which only headers are needed: the suite, and packages that come with them.
OLD_HEADERS = {"6.1": ("bookworm", "gcc-11", "cpp-11", "libgcc-11-dev"), "5.10": ("bullseye",)}
DEBUG_SERIES = "6.12"
# The kernels that have a NAME.config, and about how many CPU minutes each takes.
BUILT = {"debug": 30, "kunit": 7}
NEWEST = "7.3"
# Those that can drive the card.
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


def set_up(what: str, target: Path, *arguments: str) -> None:
    argv = ["/src/scripts/rig/get-kernel", *arguments]
    log = cache.folder() / f"{target.name.removesuffix('.partial')}.log"
    cache.step(what, root.command(argv, {"/kernel": target}), log)


def stock(series: str) -> Path:
    def make(target: Path) -> None:
        what = f"fetching Debian's Linux {series} (once, about a minute)"
        set_up(what, target, "stock", series, STOCK[series])

    return cache.entry(f"linux-{series}", make, gib=2)


def oldest_headers(series: str) -> Path:
    """Those of Debian's earliest build, which has had the fewest backports. It cannot boot."""

    def make(target: Path) -> None:
        what = f"fetching Debian's oldest headers of Linux {series} (once, under a minute)"
        set_up(what, target, "headers", series, *OLD_HEADERS[series])

    return cache.entry(f"linux-headers-{series}", make, gib=1)


def source() -> Path:
    """A tree that stays unbuilt."""

    def make(target: Path) -> None:
        what = f"fetching the source of Linux {DEBUG_SERIES} (once, about a minute)"
        set_up(what, target, "source", DEBUG_SERIES, STOCK[DEBUG_SERIES])

    return cache.entry(f"linux-source-{DEBUG_SERIES}", make, gib=3)


def built(name: str) -> Path:
    def make(target: Path) -> None:
        if not (target / "configured").exists():
            shutil.rmtree(target)
            # kbuild writes to no source file, so links will do.
            shutil.copytree(source(), target, symlinks=True, copy_function=os.link)
        what = f"building the {name} kernel (once, {BUILT[name]} CPU minutes; safe to interrupt)"
        set_up(what, target, "build", f"/src/scripts/rig/{name}.config")

    options = re.findall(r"^CONFIG_.*", (RIG / f"{name}.config").read_text(), re.MULTILINE)
    key = cache.digest(Kernel(DEBUG_SERIES, stock(DEBUG_SERIES)).version, *sorted(options))
    return cache.entry(f"linux-{name}-{key}", make, gib=5, resume=True)


def get(name: str) -> Kernel:
    root.path()
    return Kernel(name, built(name) if name in BUILT else stock(name))
