# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The Debian root: the guest's file system, and the place where the host tools run."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache as memoize
from functools import partial
from pathlib import Path

from . import cache
from .cache import CHECKOUT, RIG, RigError

SUITE = "trixie"
APT_INSTALL = "apt-get install -y --no-install-recommends"
MOUNT_POINTS = ("src", "kernel", "work", "share", "modules", "guest")
HOST_TOOLS = {
    "mmdebstrap": "mmdebstrap",
    "unshare": "util-linux",
    "setpriv": "util-linux",
    "tar": "tar",
}
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def packages() -> list[str]:
    lines = (RIG / "packages.list").read_text().splitlines()
    return [name for line in lines for name in line.partition("#")[0].split()]


def install_host_tools() -> None:
    missing = {package for tool, package in HOST_TOOLS.items() if not shutil.which(tool)}
    if not KEYRING.exists():
        missing.add("debian-archive-keyring")
    if os.geteuid() and not shutil.which("newuidmap"):
        missing.add("uidmap")
    if not missing:
        return
    names = " ".join(sorted(missing))
    if os.geteuid() or not shutil.which("apt-get"):
        raise RigError(f"the host lacks packages; install them: sudo apt-get install {names}")
    script = f"apt-get update; {APT_INSTALL} {names}"
    cache.step(
        f"installing on the host: {names}",
        ["env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", script],
        cache.folder() / "host.log",
    )


def host_sources() -> list[str]:
    """Name the host's Debian mirrors. With none, mmdebstrap takes its own."""
    if not shutil.which("apt-get"):
        return []
    query = ["apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)"]
    lines = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    mirrors = dict(line.rpartition(" ")[::2] for line in lines)
    suites = {"Debian": SUITE, "Debian-Security": f"{SUITE}-security"}
    if not all(mirrors.get(label, "").startswith("http") for label in suites):
        return []
    return [f"deb {mirrors[label]} {suite} main" for label, suite in suites.items()]


def bootstrap(names: Sequence[str], target: Path) -> None:
    install_host_tools()
    backports = f"{SUITE}-backports"
    archive = target / "root.tar"
    add_backports = (
        f'sed -n "s/ {SUITE} main/ {backports} main/p" "$1/etc/apt/sources.list"'
        ' >"$1/etc/apt/sources.list.d/backports.list"'
    )
    # Only the backport of QEMU has vfio-user-pci.
    add_qemu = f'chroot "$1" {APT_INSTALL} -t {backports} qemu-system-x86'
    log = cache.folder() / "root.log"
    cache.step(
        f"setting up a Debian {SUITE} root in {cache.folder()} (once, about 3 minutes)",
        [
            "mmdebstrap",
            "--verbose",
            "--variant=apt",
            "--architectures=amd64",
            f"--include={','.join(names)}",
            '--aptopt=Acquire::Retries "3"',
            "--dpkgopt=force-unsafe-io",
            f"--setup-hook={add_backports}",
            *([f"--customize-hook={add_qemu}"] if names == packages() else []),
            SUITE,
            str(archive),
            *host_sources(),
        ],
        log,
    )
    # The user owns every file, so the cache needs no root to be used or removed.
    unpack = ["tar", "-xf", str(archive), "-C", str(target), "--no-same-owner", "--exclude=./dev/*"]
    cache.step("unpacking the root", unpack, log)
    archive.unlink()
    for name in MOUNT_POINTS:
        (target / name).mkdir()
    (target / "etc/hosts").write_text("127.0.0.1 localhost guest\n::1 localhost\n")


def unshare() -> list[str]:
    return ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]


@memoize
def path() -> Path:
    if platform.system() != "Linux" or platform.machine() != "x86_64":
        raise RigError(f"the rig needs x86_64 Linux, not {platform.machine()} {platform.system()}")
    if shutil.which("unshare"):
        trial = subprocess.run([*unshare(), "true"], capture_output=True, text=True, check=False)
        if trial.returncode:
            raise RigError(f"the rig needs root or user namespaces: {trial.stderr.strip()}")
    return with_packages(packages())


def with_packages(names: Sequence[str]) -> Path:
    return cache.entry(f"root-{cache.digest(SUITE, *names)}", partial(bootstrap, names), gib=5)


def command(argv: Sequence[str], mounts: Mapping[str, Path], root: Path | None = None) -> list[str]:
    """Wrap a command so that it runs in a root, and ends when the rig does."""
    binds = [word for at, source in {"/src": CHECKOUT, **mounts}.items() for word in (source, at)]
    enter = [RIG / "enter", root or path(), *binds, "--", *argv]
    return [*unshare(), "setpriv", "--pdeathsig", "TERM", *map(str, enter)]
