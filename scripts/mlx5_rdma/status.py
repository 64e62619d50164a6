# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which driver has each card, and why."""

from __future__ import annotations

import re
from pathlib import Path

from . import boot, host
from .cards import Card
from .host import OURS, STOCK

DEVICES = Path("/sys/module", OURS, "parameters/devices")


def listed_devices() -> list[str]:
    """The loaded module's list, in which an address may lack its domain. Empty means all."""
    return [word for word in host.read(DEVICES).split(",") if word]


def is_among(card: Card, addresses: list[str] | None) -> bool:
    if addresses is None:
        return False
    listed = {form for a in addresses for form in (a.lower(), f"0000:{a.lower()}")}
    return not addresses or not listed.isdisjoint(card.addresses)


def logged_reason(card: Card) -> str | None:
    """What the driver last said of the card, unless it has taken it since."""
    address = re.escape(card.address)
    said = re.compile(
        rf"{OURS}: (?:took {address}|leaving {address} to {STOCK}: (.*)|(was not built .*))"
        rf"|{address}: {OURS}: (.* failed .*)"
    )
    last = next(filter(None, map(said.search, reversed(host.kernel_log()))), None)
    return last[last.lastindex] if last and last.lastindex else None


def why_not_offered(card: Card) -> str:
    if card.auxiliary("rdma-rep"):
        return "it is in switchdev mode"
    if card.auxiliary("multiport"):
        return "it is a port of another function"
    return "mlx5_core offers no RDMA device for it; see devlink's enable_rdma"


def why(card: Card, is_enabled: bool) -> str:
    if card.driver == OURS:
        return "it is enabled" if is_enabled else "it is being tried, and a reboot goes back"
    if not card.auxiliary():
        return why_not_offered(card)
    if not host.is_loaded(OURS) and not is_enabled:
        return f"{OURS} is not enabled" if card.driver else "no RDMA driver has taken it"
    if host.is_loaded(OURS) and not is_among(card, listed_devices()):
        return f"it is not in the devices parameter of {OURS}"
    if reason := logged_reason(card):
        return f"{OURS} declined it: {reason}"
    if host.is_loaded(OURS):
        return f"{STOCK} came first" if card.driver else "it was unbound"
    if not host.is_installed(OURS):
        return f"{OURS} is enabled, but not installed for this kernel; see dkms status"
    return f"{OURS} is enabled, but not loaded: no reboot yet, or its signature was rejected"


def of(function: Card) -> dict[str, str | None]:
    card = function.serving
    is_enabled = is_among(card, boot.enabled())
    return {
        "pci": function.address,
        "bond": card.address if card.bonded else None,
        "driver": card.driver,
        "device": card.device.name if card.device else None,
        "link_layer": card.port("link_layer") or None,
        "state": card.port("state") or None,
        "at_boot": OURS if is_enabled else STOCK,
        "why": why(card, is_enabled)
        if card == function
        else f"it is in a bond with {card.address}",
    }


def line(row: dict[str, str | None]) -> str:
    port = f" as {row['device']} ({row['link_layer']}, {row['state']})" if row["device"] else ""
    return f"{row['pci']}: {row['driver'] or 'no driver'}{port}, since {row['why']}"
