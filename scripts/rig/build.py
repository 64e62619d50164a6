# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Builds from the checkout: the model, the driver and other modules.

Programs are built under build/. Modules are built in the cache, from a copy of their sources, so
every clone finds the objects that the last one left. All of it goes through ccache.
"""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from . import cache, kernels, root
from .cache import CHECKOUT, RigError
from .kernels import Kernel

BUILD = CHECKOUT / "build"
DRIVER_SOURCES = ("Kbuild", "dkms.conf", "drivers", "include")
# What kbuild makes. The copy of the sources neither takes nor removes these.
PRODUCTS = (
    *("*.o", "*.ko", "*.ko.bare", "*.mod", "*.mod.c", "*.gcno", ".*.cmd", ".*.d"),
    *("modules.order", "Module.symvers", "generated/"),
)


def run(what: str, script: str, folder: Path, mounts: dict[str, Path]) -> None:
    """The caller has locked `folder`."""
    ccache = cache.folder() / "ccache"
    for path in (folder, ccache):
        path.mkdir(exist_ok=True)
    script = f"export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=/tmp/ccache; {script}"
    command = root.command(
        ["sh", "-ec", script], {"/work": folder, "/tmp/ccache": ccache, **mounts}
    )
    cache.step(what, command, log_of(folder), announce=not any(folder.iterdir()))


def log_of(folder: Path) -> Path:
    return Path(f"{folder}.log")


def model(target: str = "connectx") -> Path:
    """Build a program of the model, against the newest kernel's command layouts."""
    newest = kernels.get(kernels.NEWEST)
    layouts = next(newest.path.glob("usr/src/*/include/linux/mlx5")).relative_to(newest.path)
    folder = BUILD / f"model-{cache.digest(root.path().name, newest.version)}"
    script = (
        f"make -skj{os.cpu_count()} -C tests/model O=/work IFC=/kernel/{layouts} /work/{target}"
    )
    with cache.locked(folder):
        run("building the model", script, folder, {"/kernel": newest.path})
    return folder / target


def user_tests() -> Path:
    """Build the tests that use libibverbs. The guest finds them through /src."""
    script = f"make -sj{os.cpu_count()} -C tests/user O=/work"
    with cache.locked(BUILD / "user"):
        run("building the user-space tests", script, BUILD / "user", {})
    return BUILD / "user/verbs"


def spin_library() -> Path:
    """Build what QEMU preloads, so that two guests can share two cores."""
    compile_it = "gcc -O2 -Wall -Werror -D_GNU_SOURCE -shared -fPIC scripts/rig/spin.c"
    # Another run may be copying the last one.
    script = f"{compile_it} -o /work/new.so; mv /work/new.so /work/spin.so"
    with cache.locked(BUILD / "spin"):
        run("building QEMU's spin library", script, BUILD / "spin", {})
    return BUILD / "spin/spin.so"


def profiles(program: Path) -> list[str]:
    command = root.command(["/work/connectx", "--list-profiles"], {"/work": program.parent})
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split()[0] for line in listing.splitlines()]


def copy(sources: Sequence[str], target: str) -> str:
    """A command that touches only the files whose content has changed."""
    excludes = [f"--exclude={pattern}" for pattern in (*PRODUCTS, ".git", ".project")]
    return shlex.join(["rsync", "-rLc", "--delete", *excludes, *sources, target])


@contextmanager
def kbuild(
    kernel: Kernel,
    name: str,
    source: Path,
    parts: Sequence[str] = ("",),
    flags: Sequence[str] = (),
    afresh: bool = False,
) -> Iterator[Path]:
    """Build `parts` of `source`, and lend the folder, which other runs use next.

    With `afresh` every object is made again, so the log has all of the compiler's warnings.
    """
    tools = cache.digest(root.path().name, kernel.path.name, kernel.version)
    folder = cache.folder() / "modules" / f"{kernel.name}-{tools}" / name
    make = [
        *("make", f"-skj{os.cpu_count()}", "-C", "/kernel/build", "M=/work", "modules"),
        *("MLXR_ROOT=/work/.project", "CONFIG_DEBUG_INFO_BTF_MODULES=", *flags),
    ]
    script = [
        copy([f"/share/{part}" for part in parts], "/work"),
        # KUnit includes the driver's files, whose times in a clone say nothing of these objects.
        copy(["/src/drivers", "/src/include"], "/work/.project"),
        shlex.join(make),
        # Nearly all of a module is debugging information, which the guest would be slow to read.
        "find /work -name '*.ko' -execdir objcopy --strip-debug {} {}.bare ';'",
    ]
    mounts = {"/kernel": kernel.path, "/share": source}
    with cache.locked(folder):
        for stale in list(folder.rglob("*.o")) if afresh else ():
            stale.unlink()
        what = f"building {name} for Linux {kernel.name}"
        run(what, "; ".join(script), folder, mounts)
        yield folder


def driver(
    kernel: Kernel, tree: Path = CHECKOUT, checker: Sequence[str] = (), afresh: bool = False
) -> AbstractContextManager[Path]:
    """Every build has the linter's warnings on, so that the guests can reuse its build."""
    return kbuild(kernel, "driver", tree, DRIVER_SOURCES, ["W=1", *checker], afresh)


def selftest(kernel: Kernel) -> AbstractContextManager[Path]:
    return kbuild(kernel, "selftest", CHECKOUT / "tests/consumer", flags=["SELFTEST=1"])


def module(kernel: Kernel, source: Path) -> AbstractContextManager[Path]:
    if not any((source / name).is_file() for name in ("Kbuild", "Makefile")):
        raise RigError(f"--module {source} has neither a Kbuild file nor a Makefile")
    place = source.relative_to(CHECKOUT) if source.is_relative_to(CHECKOUT) else source
    return kbuild(kernel, f"{source.name}-{cache.digest(str(place))}", source)


def modules_of(build: AbstractContextManager[Path]) -> dict[str, bytes]:
    with build as folder:
        built = {path.stem: path.read_bytes() for path in folder.rglob("*.ko.bare")}
    if not built:
        raise RigError(f"{folder.name} builds no module; its obj-m is empty")
    return built
