# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The choice of driver at boot: one modprobe file, and its copy in each initramfs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from . import host
from .host import OURS, STOCK, Failure, say

CONFIGURATION = Path("/etc/modprobe.d/mlx5-rdma.conf")
REBUILDERS = (
    ("update-initramfs", "-u", "-k", "all"),
    ("dracut", "--force", "--regenerate-all"),
    ("mkinitcpio", "--allpresets"),
)


def enabled() -> list[str] | None:
    """The addresses, of which none means every card; or None when the stock driver has all."""
    text = host.read(CONFIGURATION)
    if not re.search(r"^softdep\s", text, re.MULTILINE):
        return None
    listed = re.search(r"^options\s.*\bdevices=(\S+)", text, re.MULTILINE)
    return listed[1].split(",") if listed else []


def text_for(addresses: Iterable[str]) -> str:
    """The first driver to register is offered each card first, and modprobe ignores its failure."""
    listed = ",".join(sorted(addresses))
    return (
        "# Written by `mlx5-rdma enable`, and removed by `mlx5-rdma disable`.\n"
        f"softdep {STOCK} pre: {OURS}\n" + (f"options {OURS} devices={listed}\n" if listed else "")
    )


def write(text: str | None) -> None:
    if text is None:
        CONFIGURATION.unlink(missing_ok=True)
        return
    CONFIGURATION.parent.mkdir(exist_ok=True)
    draft = CONFIGURATION.with_suffix(".new")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.chmod(0o644)
    draft.replace(CONFIGURATION)


def rebuild_initramfs() -> None:
    rebuilder = next((words for words in REBUILDERS if host.find(words[0])), None)
    if rebuilder:
        say(f"running {' '.join(rebuilder)}")
        host.run(*rebuilder)
    else:
        say("found no tool that builds an initramfs; if this host has one, rebuild it by hand")


def store(text: str | None) -> None:
    """Write the file, or remove it, and leave every initramfs in agreement with it."""
    before = CONFIGURATION.read_text() if CONFIGURATION.exists() else None
    if text == before:
        return
    try:
        write(text)
        rebuild_initramfs()
    except BaseException:
        write(before)
        try:
            rebuild_initramfs()
        except Failure:
            say(f"{CONFIGURATION} is as it was, but an initramfs may not be")
        raise
