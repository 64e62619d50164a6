# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which driver has each card, and why."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property

from . import boot, devices, host, journal, module
from .cards import Card
from .host import OURS, STOCK

AGAIN = "run that command again"


class Facts:
    """What is the same for every card, read once."""

    def __init__(self) -> None:
        self.enabled, self.accepted = boot.enabled(), module.accepted()
        self.loaded, self.installed = module.loaded_version(), module.installed_version()
        self.declined = module.declined()

    @cached_property
    def log(self) -> list[str]:
        return [line for line in host.kernel_log() if f"{OURS}: " in line]

    @cached_property
    def is_installed(self) -> bool:
        return host.is_installed(OURS)


def logged_reason(card: Card, log: list[str]) -> str | None:
    """What the driver last said of the card, unless it has taken it since."""
    address = re.escape(card.address)
    said = re.compile(
        rf"{OURS}: (?:took {address}|leaving {address} to {STOCK}: (.*)|(was not built .*))"
        rf"|{address}: {OURS}: (.* failed .*)"
    )
    last = next(filter(None, map(said.search, reversed(log))), None)
    return last[last.lastindex] if last and last.lastindex else None


def why_not_offered(card: Card) -> str:
    if card.auxiliary("rdma-rep"):
        return "it is in switchdev mode"
    if card.auxiliary("multiport"):
        return "it is a port of another function"
    return "mlx5_core offers no RDMA device for it; see devlink's enable_rdma"


def why(card: Card, facts: Facts) -> str:
    is_enabled = card in facts.enabled
    if card.driver == OURS:
        return "it is enabled" if is_enabled else "it is being tried, and a reboot goes back"
    if not card.auxiliary():
        return why_not_offered(card)
    if not facts.loaded and not is_enabled:
        return f"{OURS} is not enabled" if card.driver else "no RDMA driver has taken it"
    if facts.loaded and card not in facts.accepted:
        return f"it is not in the devices parameter of {OURS}"
    if reason := facts.declined.get(card) or logged_reason(card, facts.log):
        return f"{OURS} declined it: {reason}"
    if facts.loaded:
        return f"{STOCK} came first" if card.driver else "it was unbound"
    if not facts.is_installed:
        return f"{OURS} is enabled, but not installed for this kernel; see dkms status"
    return f"{OURS} is enabled, but not loaded: no reboot yet, or its signature was rejected"


def problem(card: Card, facts: Facts) -> str | None:
    """How the card differs from what is enabled."""
    is_servable = card.auxiliary() and card not in facts.declined
    # A bare `enable` means the cards that the driver can serve.
    expected = (
        OURS if card in facts.enabled and (is_servable or not facts.enabled.is_all) else STOCK
    )
    if card.auxiliary() and journal.has(card.address):
        return f"its switch has not ended; {AGAIN}"
    if card.driver != expected and (card.auxiliary() or expected == OURS):
        return f"it should be with {expected}, but is with {card.driver or 'no driver'}"
    if card.driver != OURS or facts.loaded == facts.installed:
        return None
    if not facts.installed:
        return f"{OURS} is loaded, but not installed for this kernel"
    other = "another build of " if str(facts.loaded) == str(facts.installed) else ""
    return f"{OURS} {facts.loaded} is loaded, but {other}{facts.installed} is installed"


def rows(functions: Sequence[Card], facts: Facts) -> list[dict[str, str | None]]:
    serving = {function: function.serving for function in functions}
    # Only root can look into other namespaces.
    found = devices.of(card for card in serving.values() if card.device or not os.geteuid())

    def row(function: Card, card: Card) -> dict[str, str | None]:
        device = found.get(card)
        is_first = card == function
        return {
            "pci": function.address,
            "bond": card.address if card.bonded else None,
            "driver": card.driver,
            "device": device.name if device else None,
            "namespace": device.namespace.path or None if device else None,
            "link_layer": device.port("link_layer") or None if device else None,
            "state": device.port("state") or None if device else None,
            "at_boot": OURS if card in facts.enabled else STOCK,
            "why": why(card, facts) if is_first else f"it is in a bond with {card.address}",
            "loaded_version": str(facts.loaded) if facts.loaded else None,
            "installed_version": str(facts.installed) if facts.installed else None,
            "problem": problem(card, facts),
        }

    return [row(function, card) for function, card in serving.items()]


def of(function: Card) -> dict[str, str | None]:
    return rows([function], Facts())[0]


def problems(shown: Sequence[dict[str, str | None]]) -> list[str]:
    found = [f"{row['pci']}: {row['problem']}" for row in shown if row["problem"]]
    if boot.UNFINISHED.exists():
        found.append(f"the last enable or disable did not rebuild every initramfs; {AGAIN}")
    return found


def versions(facts: Facts) -> str:
    return f"{OURS}: loaded {facts.loaded or 'none'}, installed {facts.installed or 'none'}"


def line(row: dict[str, str | None]) -> str:
    place = f" in {row['namespace']}" if row["namespace"] else ""
    port = f" as {row['device']}{place} ({row['link_layer']}, {row['state']})"
    driver = f"{row['driver'] or 'no driver'}{port if row['device'] else ''}"
    return f"{row['pci']}: {driver}, since {row['why']}"
