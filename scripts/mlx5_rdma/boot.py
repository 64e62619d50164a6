# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The choice of driver at boot: one modprobe file, and its copy in each initramfs."""

from __future__ import annotations

import re
from pathlib import Path

from . import host, selection
from .host import OURS, STOCK, Failure, say
from .selection import Selection

CONFIGURATION = Path("/etc/modprobe.d/mlx5-rdma.conf")
# This exists from before the file changes until every initramfs has it, also across a reboot.
UNFINISHED = Path("/var/lib/mlx5-rdma.unfinished")
REBUILDERS = (
    ("update-initramfs", "-u", "-k", "all"),
    ("dracut", "--force", "--regenerate-all"),
    ("mkinitcpio", "--allpresets"),
)


def enabled() -> Selection:
    text = host.read(CONFIGURATION)
    if not re.search(r"^softdep\s", text, re.MULTILINE):
        return selection.NONE
    listed = re.search(r"^options\s.*\bdevices=(\S+)", text, re.MULTILINE)
    return selection.parse(listed[1]) if listed else selection.ALL


def text_for(chosen: Selection) -> str | None:
    """The first driver to register is offered each card first, and modprobe ignores its failure."""
    if not chosen:
        return None
    return (
        "# Written by `mlx5-rdma enable`, and removed by `mlx5-rdma disable`.\n"
        f"softdep {STOCK} pre: {OURS}\n"
        + ("" if chosen.is_all else f"options {OURS} devices={chosen}\n")
    )


def is_stored(chosen: Selection) -> bool:
    return enabled() == chosen and CONFIGURATION.exists() == bool(chosen)


def is_settled(chosen: Selection) -> bool:
    return is_stored(chosen) and not UNFINISHED.exists()


def rebuild_initramfs() -> None:
    rebuilder = next((words for words in REBUILDERS if host.find(words[0])), None)
    if rebuilder:
        say(f"running {' '.join(rebuilder)}")
        host.run(*rebuilder)
    else:
        say("found no tool that builds an initramfs; if this host has one, rebuild it by hand")


def current_text() -> str | None:
    return CONFIGURATION.read_text(errors="replace") if CONFIGURATION.exists() else None


def install(text: str | None) -> None:
    UNFINISHED.parent.mkdir(parents=True, exist_ok=True)
    UNFINISHED.touch()
    if text is None:
        CONFIGURATION.unlink(missing_ok=True)
    else:
        host.replace(CONFIGURATION, text)
    rebuild_initramfs()
    UNFINISHED.unlink()


def store(chosen: Selection) -> None:
    """Write the file, or remove it, and leave every initramfs in agreement with it."""
    if not is_settled(chosen):
        install(current_text() if is_stored(chosen) else text_for(chosen))


def store_or_undo(chosen: Selection) -> None:
    before = current_text()
    try:
        store(chosen)
    except BaseException:
        try:
            install(before)
        except Failure:
            say(f"{CONFIGURATION} is as it was, but an initramfs may not be")
        raise
