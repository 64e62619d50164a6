# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Network namespaces. sysfs, `ip` and `rdma` each show only what their own one has."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import host
from .host import Failure

OWN_FILE = Path("/proc/self/ns/net")
# `rdma` takes a namespace only by a name in this folder.
ALIAS = Path("/run/netns/mlx5-rdma")


@dataclass(frozen=True)
class Namespace:
    # A mount, or a process's file. It is empty for the command's own.
    path: str = ""
    inode: int = 0

    def __str__(self) -> str:
        return self.path or "the host's"

    @property
    def exists(self) -> bool:
        """The kernel reuses the number of one that has ended, so the path must agree too."""
        return not self.path or inode_of(Path(self.path)) == self.inode

    def run(self, program: str, *arguments: str) -> str:
        if not self.path:
            return host.run(program, *arguments)
        return host.run("nsenter", f"--net={self.path}", host.need(program), *arguments)

    def with_sysfs(self, script: str, *arguments: str) -> str:
        script = f"mount -t sysfs sysfs /sys && {script}"
        return self.run("unshare", "--mount", "sh", "-c", script, "sh", *arguments)

    def read(self, path: Path) -> str:
        if not self.path:
            return host.read(path)
        with suppress(Failure):
            return self.with_sysfs('cat "$1"', str(path)).strip()
        return ""

    def write(self, path: Path, text: str) -> None:
        if self.path:
            self.with_sysfs('printf %s "$2" >"$1"', str(path), text)
        else:
            host.write(path, text)

    def find(self, folder: Path, pattern: str) -> list[Path]:
        if not self.path:
            return list(folder.glob(pattern))
        script = 'for path in "$1"/$2; do [ ! -e "$path" ] || echo "$path"; done'
        return list(map(Path, self.with_sysfs(script, str(folder), pattern).splitlines()))

    def must_exist(self) -> None:
        if not self.exists:
            raise Failure(f"the namespace {self} has ended")

    @contextmanager
    def alias(self) -> Iterator[str]:
        self.must_exist()
        ALIAS.parent.mkdir(exist_ok=True)
        ALIAS.symlink_to(self.path or f"/proc/{os.getpid()}/ns/net")
        try:
            yield ALIAS.name
        finally:
            ALIAS.unlink()

    @contextmanager
    def unless_ended(self) -> Iterator[None]:
        """A container may end at any moment."""
        try:
            yield
        except Failure:
            if self.exists:
                raise


OWN = Namespace()


def inode_of(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


def every(first: Iterable[Namespace] = ()) -> Iterator[Namespace]:
    """Each once, from the command's own on, by the path that should last longest."""
    likely = [namespace for namespace in dict.fromkeys([OWN, *first]) if namespace.exists]
    yield from likely
    seen = {None, inode_of(OWN_FILE), *(namespace.inode for namespace in likely)}
    processes = sorted(Path("/proc").glob("[0-9]*"), key=lambda process: int(process.name))
    for path in [*mounted(), *(process / "ns/net" for process in processes)]:
        inode = inode_of(path)
        if inode and inode not in seen:
            seen.add(inode)
            yield Namespace(str(path), inode)


def mounted() -> list[Path]:
    return [place for root, place in host.mounts("nsfs") if root.startswith("net:")]
