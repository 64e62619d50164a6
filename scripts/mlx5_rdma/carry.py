# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Saving what an operator has set on a device, and giving it to the next one.

Each step of restoring first looks at what is there, so it can be repeated.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from . import cgroups, devices, host, ipoib, journal, namespaces, settings
from .cards import Card
from .devices import Device
from .host import Failure
from .ipoib import Interface
from .namespaces import Namespace


@dataclass(frozen=True)
class Saved:
    driver: str | None
    # The core's number, which no later device gets. Both are empty where there was no device.
    index: str = ""
    name: str = ""
    namespace: Namespace = namespaces.OWN
    was_active: bool = False
    nodes: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    interfaces: list[Interface] = field(default_factory=list)


@dataclass
class Outcome:
    carried: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.lost.append(f"{what}: {failure}")
        except OSError as error:
            self.lost.append(f"{what}: {error.strerror}")


def note(card: Card, saved: Saved) -> None:
    names = [saved.name, *(i.name for i in saved.interfaces if i.namespace == namespaces.OWN)]
    journal.write(card.address, {"names": list(filter(None, names)), "saved": asdict(saved)})


def noted(card: Card) -> Saved | None:
    def placed(fields: dict[str, Any]) -> dict[str, Any]:
        return {**fields, "namespace": Namespace(**fields["namespace"])}

    fields = journal.read(card.address).get("saved")
    if not fields:
        return None
    interfaces = [Interface(**placed(each)) for each in fields["interfaces"]]
    return replace(Saved(**placed(fields)), interfaces=interfaces)


def index_of(device: Device) -> str:
    return device.rdma("dev", "show", device.name).partition(":")[0]


def nodes_of(card: Card) -> list[str]:
    return sorted(path.name for path in card.path.glob("infiniband_*/*"))


def save(chosen: Sequence[Card], found: Mapping[Card, Device]) -> dict[Card, Saved]:
    limits, interfaces = cgroups.survey() if found else {}, ipoib.of(found.values())

    def saved(card: Card) -> Saved:
        device, earlier = found.get(card), noted(card)
        index = index_of(device) if device else ""
        # A note holds once its device has gone, since the next one may have only part of it.
        if earlier and (not device or earlier.index != index):
            return earlier
        if not device:
            return Saved(card.driver)
        return Saved(
            driver=card.driver,
            index=index,
            name=device.name,
            namespace=device.namespace,
            was_active=device.port("state") == "ACTIVE",
            nodes=nodes_of(card),
            values={**limits.get(device.name, {}), **settings.read(device)},
            interfaces=interfaces.get(device, []),
        )

    return {card: saved(card) for card in chosen}


def renamed(device: Device, name: str) -> Device:
    if device.name != name:
        device.rdma("dev", "set", device.name, "name", name)
    return replace(device, name=name)


def restore_place(device: Device, saved: Saved, outcome: Outcome) -> Device:
    first_name = device.name
    if device.namespace != saved.namespace:
        # Where each namespace has its own names, either name may be taken on one side.
        with suppress(Failure):
            device = renamed(device, saved.name)
        with outcome.attempt(f"namespace {saved.namespace}"), saved.namespace.alias() as alias:
            device.rdma("dev", "set", device.name, "netns", alias)
            device = replace(device, namespace=saved.namespace)
            outcome.carried.append("namespace")
    with outcome.attempt(f"name {saved.name}"):
        device = renamed(device, saved.name)
    if device.name != first_name:
        outcome.carried.append("name")
    return device


def restore_interfaces(device: Device, saved: Saved, outcome: Outcome) -> None:
    places = [namespaces.OWN, device.namespace, *(i.namespace for i in saved.interfaces)]
    for wanted in saved.interfaces:
        with outcome.attempt(f"interface {wanted.name}"):
            now = ipoib.bring_back(wanted, list(dict.fromkeys(places)))
            # A change of mode also sets the MTU.
            for words in wanted.settings if now.settings != wanted.settings else ():
                with outcome.attempt(f"{' '.join(words[2:])} of {wanted.name}"):
                    wanted.ip(*words)
            outcome.carried.append(f"interface {wanted.name}")


def await_udev() -> None:
    """Its rules rename devices and interfaces too, and must not have the last word."""
    if Path("/run/udev/control").exists():
        host.output("udevadm", "settle", "--timeout=10")


def restore(card: Card, saved: Saved) -> tuple[Device | None, Outcome]:
    outcome = Outcome()
    # A kill may have left it.
    namespaces.ALIAS.unlink(missing_ok=True)
    await_udev()
    device = devices.of([card], [saved.namespace]).get(card)
    if not device or not saved.name:
        return device, outcome
    # A move to another namespace resets what follows.
    device = restore_place(device, saved, outcome)
    for name, value in saved.values.items():
        with outcome.attempt(f"{name} {value}"):
            if settings.apply(device, name, value):
                outcome.carried.append(name)
    if saved.interfaces:
        await_udev()
        restore_interfaces(device, saved, outcome)
    # A container is given these by number.
    if gone := [node for node in saved.nodes if node not in nodes_of(card)]:
        now = ", ".join(nodes_of(card)) or "none"
        outcome.lost.append(f"/dev/infiniband/{', '.join(gone)}: the new device has {now}")
    return device, outcome
