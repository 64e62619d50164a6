# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Linters for all code, and type checks for the source."""

import shutil
from functools import partial

from rig import build, cache, kernels, root
from rig.cache import CHECKOUT

from . import portability
from .outcome import Group, Outcome, capture, check

SOURCE_FOLDERS = (".ci", "drivers", "include", "packaging", "scripts", "tests")


def is_source(path):
    products = (*build.PRODUCTS, "*.pyc")
    return path.is_file() and not any(path.match(pattern) for pattern in products)


def files():
    paths = (path for name in SOURCE_FOLDERS for path in (CHECKOUT / name).rglob("*"))
    return sorted(filter(is_source, paths))


def matching(suffixes, interpreter=None):
    def runs_on(path):
        first = path.read_bytes().partition(b"\n")[0]
        return interpreter and first.startswith(b"#!") and first.endswith(interpreter)

    return [str(p.relative_to(CHECKOUT)) for p in files() if p.suffix in suffixes or runs_on(p)]


def in_root(name, command, mounts=None):
    status, output = capture(root.command(command, mounts or {}))
    return check(name, status == 0, output)


def mark(tool, *paths):
    """A file in the cache, which says that a slow linter has passed this content."""
    contents = (f"{path} {(CHECKOUT / path).read_text()}" for path in paths)
    (cache.folder() / "lint").mkdir(exist_ok=True)
    return cache.folder() / "lint" / cache.digest(root.path().name, *tool, *contents)


def checkpatch():
    script = "/kernel/build/scripts/checkpatch.pl"
    command = [script, "--strict", "--terse", "--show-types", "--no-tree", "--no-summary", "--file"]
    source = kernels.Kernel("source", kernels.source())
    marks = {name: mark([source.version, *command], name) for name in matching({".c", ".h"})}
    new = [name for name in marks if not marks[name].exists()]
    outcome = in_root("checkpatch", command + new if new else ["true"], {"/kernel": source.path})
    for name in new if outcome.verdict == "ok" else ():
        marks[name].touch()
    yield outcome


def scripts():
    yield in_root("shellcheck", ["shellcheck", "-x", *matching({".sh"}, b"sh")])
    mypy = [
        "env",
        "MYPYPATH=scripts",
        "mypy",
        "--strict",
        "--cache-dir=/tmp/mypy",
        "--scripts-are-modules",
    ]
    programs = [f"scripts/{name}" for name in ("vm", "bench", "mlx5-rdma")]
    yield in_root("mypy", [*mypy, *programs, "tests/model/inboxes.py"])
    yield in_root("layers", ["scripts/check-layers"])


def find_ruff():
    """Debian has no ruff, so the host's is used, or else conda-forge's."""

    def install(target):
        command = ["micromamba", "create", "-y", "-p", f"{target}/env", "-c", "conda-forge", "ruff"]
        cache.step("installing ruff in the cache", command, cache.folder() / "ruff.log")

    if shutil.which("ruff") or not shutil.which("micromamba"):
        return shutil.which("ruff")
    return cache.entry("ruff", install, gib=1) / "env/bin/ruff"


def ruff():
    program = find_ruff()
    for name, action in {"ruff": ["check"], "ruff-format": ["format", "--diff"]}.items():
        if not program:
            yield Outcome("skip", name, "neither ruff nor micromamba is on the PATH")
            continue
        command = [program, *action, "--no-cache", *matching({".py"}, b"python3")]
        status, output = capture(command, cwd=CHECKOUT)
        yield check(name, status == 0, output)


def compile_strictly(name, checker):
    """Any warning of the compiler is an error, and so is any of sparse's about our own files."""
    kernel = kernels.get(name)
    sources = (p for p in files() if p.relative_to(CHECKOUT).parts[0] in build.DRIVER_SOURCES)
    passed = mark([kernel.version, *checker], "Kbuild", *(p.relative_to(CHECKOUT) for p in sources))
    with build.driver(kernel, checker=() if passed.exists() else checker, afresh=True) as folder:
        log = build.log_of(folder).read_text().splitlines()
        if name == portability.FLOOR:
            yield portability.imports_are_listed(folder)
    complaints = [line for line in log if "warning" in line.lower() or "error" in line]
    ours = [line for line in complaints if "[-W" in line or not line.startswith("/kernel/")]
    if not ours:
        passed.touch()
    yield check("W=1 and sparse" if checker else "W=1", not ours, "\n".join(ours))


# Debian's sparse cannot parse the newest kernel's headers.
SPARSE = ["C=2", "CF=-D__CHECK_ENDIAN__"]
CHECKERS = {"6.1": SPARSE, "6.12": SPARSE, "7.3": []}
GROUPS = [
    *(
        Group(f"lint/compile-{name}", partial(compile_strictly, name, checker), is_heavy=True)
        for name, checker in CHECKERS.items()
    ),
    Group("lint/checkpatch", checkpatch),
    Group("lint/scripts", scripts),
    Group("lint/ruff", ruff),
]
