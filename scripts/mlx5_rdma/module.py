# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Our kernel module: loading it, its version, and the cards that it accepts."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from . import cards, host, journal, selection
from .cards import Card
from .host import CHECKOUT, OURS, STOCK, Failure
from .selection import Selection

FILES = f"{OURS}_files"
SYSFS = Path("/sys/module", OURS)
DEVICES = SYSFS / "parameters/devices"
DRIVERS = Path("/sys/bus/auxiliary/drivers")
BUILT = CHECKOUT / f"{OURS}.ko"
KERNELS = Path("/lib/modules")


@dataclass(frozen=True)
class Version:
    # The first release has neither.
    number: str
    checksum: str

    def __str__(self) -> str:
        return self.number or "unknown"


def loaded_version() -> Version | None:
    if not host.is_loaded(OURS):
        return None
    return Version(host.read(SYSFS / "version"), host.read(SYSFS / "srcversion"))


def installed_version() -> Version | None:
    described = host.output("modinfo", OURS)
    if described is None:
        return None
    fields = dict(re.findall(r"^(\w+):[ \t]*(\S*)", described, re.MULTILINE))
    return Version(fields.get("version", ""), fields.get("srcversion", ""))


def is_installed_for_any_kernel() -> bool:
    """An image's kernel is not the one that runs while it is built."""
    releases = (folder.name for folder in KERNELS.glob("*"))
    return host.is_installed(OURS) or any(host.is_installed(OURS, "-S", r) for r in releases)


def check_loadable() -> None:
    if not (host.is_loaded(OURS) or host.is_installed(OURS) or BUILT.exists()):
        raise Failure(f"{OURS} is not installed for this kernel, and not built in this folder")


def load() -> None:
    """It takes no card before accept() names some."""
    option = f"devices={selection.NONE}"
    if host.is_loaded(OURS):
        return
    if host.is_installed(OURS):
        try:
            host.run("modprobe", OURS, option)
        except Failure as failure:
            said = [line for line in host.kernel_log() if f"{OURS}: " in line]
            raise Failure("\n".join([str(failure), *said[-1:]])) from None
    else:
        host.run("modprobe", "ib_uverbs")
        if not host.is_loaded(FILES):
            host.run("insmod", CHECKOUT / f"{FILES}.ko")
        host.run("insmod", BUILT, option)


def unload_if_idle() -> None:
    if host.is_loaded(OURS) and all(card.driver != OURS for card in cards.present()):
        host.output("rmmod", OURS)
    if host.is_loaded(FILES) and not host.is_loaded(OURS):
        # It stays while a process has one of its files open.
        host.output("rmmod", FILES)


def accepted() -> Selection:
    return selection.parse(host.read(DEVICES)) if host.is_loaded(OURS) else selection.NONE


def accept(chosen: Selection) -> None:
    """This moves no card, but decides who gets a device that has no driver, or is made anew."""
    if not host.is_loaded(OURS) or accepted() == chosen:
        return
    # After an upgrade the first release may still be loaded, which knows only addresses.
    if chosen.is_all and not host.read(SYSFS / "version"):
        chosen = selection.NONE.plus(cards.present())
    host.write(DEVICES, str(chosen))


def declined() -> dict[Card, str]:
    """The cards of mlx5_ib that the module cannot serve, and why. It must be loaded to say."""
    lines = host.read(DRIVERS / f"{OURS}.rdma/declined").splitlines()
    parts = (line.partition(": ") for line in lines)
    return {Card(address): reason for reason, _, listed in parts for address in listed.split()}


def finish_reloading_stock() -> None:
    if journal.has(STOCK):
        host.output("modprobe", STOCK)
        journal.remove(STOCK)


def put_stock_last() -> None:
    """A card's next device, as after a reset, goes to the driver that was loaded first."""
    newest_first = [line.split()[0] for line in host.read(Path("/proc/modules")).splitlines()]
    is_first = [name for name in newest_first if name in (OURS, STOCK)] == [OURS, STOCK]
    if is_first and not any(DRIVERS.glob(f"{STOCK}.*/mlx5_core.*")):
        journal.write(STOCK, {})
        host.output("rmmod", STOCK)
    finish_reloading_stock()
