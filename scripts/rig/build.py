# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Builds from the checkout, under build/: the model, the driver and other modules."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import cache, kernels, root
from .cache import CHECKOUT, RigError
from .kernels import Kernel

BUILD = CHECKOUT / "build"
DRIVER_SOURCES = ("Kbuild", "drivers", "include")
# What kbuild makes. The copy of the sources neither takes nor removes these.
PRODUCTS = (
    *("*.o", "*.ko", "*.mod", "*.mod.c", "*.gcno", ".*.cmd", ".*.d"),
    *("modules.order", "Module.symvers", "generated/"),
)


def run(what: str, script: str, folder: Path, mounts: dict[str, Path]) -> None:
    with cache.locked(folder):
        folder.mkdir(exist_ok=True)
        command = root.command(["sh", "-ec", script], {"/work": folder, **mounts})
        cache.step(what, command, Path(f"{folder}.log"), announce=not any(folder.iterdir()))


def model(target: str = "connectx") -> Path:
    """Build a program of the model, against the newest kernel's command layouts."""
    newest = kernels.get(kernels.NEWEST)
    layouts = next(newest.path.glob("usr/src/*/include/linux/mlx5")).relative_to(newest.path)
    folder = BUILD / f"model-{cache.digest(root.path().name, newest.version)}"
    script = f"make -sj{os.cpu_count()} -C tests/model O=/work IFC=/kernel/{layouts} /work/{target}"
    run("building the model", script, folder, {"/kernel": newest.path})
    return folder / target


def user_tests() -> Path:
    """Build the tests that use libibverbs. The guest finds them through /src."""
    script = f"make -sj{os.cpu_count()} -C tests/user O=/work"
    run("building the user-space tests", script, BUILD / "user", {})
    return BUILD / "user/verbs"


def profiles() -> list[str]:
    command = root.command(["/work/connectx", "--list-profiles"], {"/work": model().parent})
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split()[0] for line in listing.splitlines()]


def folder_for(kernel: Kernel, name: str) -> Path:
    return BUILD / f"{kernel.name}-{cache.digest(kernel.path.name, kernel.version)}" / name


def kbuild(
    kernel: Kernel, name: str, source: Path, parts: Sequence[str], flags: Sequence[str] = ()
) -> Path:
    """Build a copy of `parts` of `source`, since kbuild writes beside what it builds."""
    folder = folder_for(kernel, name)
    excludes = [f"--exclude={pattern}" for pattern in (*PRODUCTS, ".git")]
    copy = ["rsync", "-rLc", "--delete", *excludes, *(f"/share/{part}" for part in parts), "/work"]
    make = [
        *("make", f"-skj{os.cpu_count()}", "-C", "/kernel/build", "M=/work", "modules"),
        *("MLXR_ROOT=/src", "CONFIG_DEBUG_INFO_BTF_MODULES=", *flags),
    ]
    mounts = {"/kernel": kernel.path, "/share": source}
    what = f"building {name} for Linux {kernel.name}"
    run(what, f"{shlex.join(copy)}; {shlex.join(make)}", folder, mounts)
    return folder


def driver(kernel: Kernel, tree: Path = CHECKOUT, checker: Sequence[str] = ()) -> Path:
    """Every build has the linter's warnings on, so that the guests can reuse its build."""
    name = "driver" if tree == CHECKOUT else f"driver-{cache.digest(str(tree))}"
    ours, folder = folder_for(kernel, "driver"), folder_for(kernel, name)
    if ours.exists() and not folder.exists():
        shutil.copytree(ours, folder, symlinks=True)
    return kbuild(kernel, name, tree, DRIVER_SOURCES, ["W=1", *checker]) / "mlx5_rdma.ko"


def selftest(kernel: Kernel) -> Path:
    folder = kbuild(kernel, "selftest", CHECKOUT / "tests/consumer", [""], ["SELFTEST=1"])
    return folder / "mlx5_rdma_selftest.ko"


def modules(kernel: Kernel, source: Path) -> list[Path]:
    if not any((source / name).is_file() for name in ("Kbuild", "Makefile")):
        raise RigError(f"--module {source} has neither a Kbuild file nor a Makefile")
    folder = kbuild(kernel, f"{source.name}-{cache.digest(str(source))}", source, [""])
    built = sorted(folder.rglob("*.ko"))
    if not built:
        raise RigError(f"--module {source} builds no module; its obj-m is empty")
    return built
