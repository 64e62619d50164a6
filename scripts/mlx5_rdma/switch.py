# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Moving cards between the two drivers now. Either every card moves, or none does."""

from __future__ import annotations

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from . import carry, devices, host, journal, module, status, users
from .cards import Card
from .carry import Outcome, Saved
from .devices import Device
from .host import OURS, STOCK, Exit, Failure, say
from .selection import Selection


class NotTaken(Failure):
    def __init__(self, card: Card, driver: str | None, reason: str, is_fault: bool) -> None:
        super().__init__(f"{driver} did not take {card.address}: {reason}")
        self.reason, self.is_fault = reason, is_fault


@dataclass(frozen=True)
class Plan:
    driver: str
    # The cards that have another driver or none, or whose last switch was cut short.
    owners: Mapping[Card, str | None]
    found: Mapping[Card, Device]
    # What the module accepts afterwards.
    accepted: Selection


def refuse_if_used(moving: Sequence[Card], found: Mapping[Card, Device], advice: str) -> None:
    used = users.of({card: found[card] for card in moving if card in found})
    busy = []
    for card in moving:
        if card in used:
            place = found[card].namespace.path
            busy.append(
                f"{card.address} is in use{place and f' in {place}'} by {', '.join(used[card])}"
            )
        elif card.driver and card not in found:
            busy.append(f"{card.address} is in a namespace that no mount or process leads to")
    if busy:
        raise Failure("\n".join([*busy, f"Nothing was changed. {advice}"]), Exit.IN_USE)


def plan(chosen: Sequence[Card], driver: str, accepted: Selection, advice: str) -> Plan:
    moving = [card for card in chosen if card.driver != driver or journal.has(card.address)]
    found = devices.of(moving)

    def is_disturbed(card: Card) -> bool:
        saved, device = carry.noted(card), found.get(card)
        return card.driver != driver or bool(
            saved and device and saved.namespace != device.namespace
        )

    refuse_if_used(list(filter(is_disturbed, moving)), found, advice)
    return Plan(driver, {card: card.driver for card in moving}, found, accepted)


def give(card: Card, driver: str | None) -> None:
    offered, owner = card.auxiliary(), card.driver
    if not offered or owner == driver:
        return
    try:
        if owner:
            host.write(offered / "driver/unbind", offered.name)
        if driver:
            host.write(module.DRIVERS / f"{driver}.rdma/bind", offered.name)
    except OSError as error:
        reason = status.logged_reason(card, host.kernel_log()) if driver == OURS else None
        is_fault = error.errno != errno.ENODEV or not reason or " failed " in reason
        raise NotTaken(card, driver, reason or str(error.strerror), is_fault) from error


def move(card: Card, driver: str | None, saved: Saved, seconds: int | None = None) -> Outcome:
    carry.note(card, saved)
    give(card, driver)
    device, outcome = carry.restore(card, saved)

    def is_active() -> bool:
        return bool(device and device.port("state") == "ACTIVE")

    if seconds and saved.was_active and not host.wait_until(is_active, seconds):
        raise Failure(f"the port of {card.address} was not active after {seconds} s with {driver}")
    for loss in outcome.lost:
        say(f"{card.address} has lost {loss}")
    journal.remove(card.address)
    return outcome


def go_back(begun: Mapping[Card, Saved]) -> None:
    for card, saved in begun.items():
        try:
            move(card, saved.driver, saved)
            say(f"{card.address} is with {saved.driver or 'no driver'}, as before")
        except (Failure, OSError) as failure:
            say(f"{card.address} could not go back: {failure}; run mlx5-rdma disable, or reboot")


@contextmanager
def moved(
    how: Plan, seconds: int | None, skipped: dict[Card, str] | None = None
) -> Iterator[dict[Card, Outcome]]:
    """Move the cards, and move them back if that or the body fails. Active ports get `seconds`.

    With `skipped`, a card that proves to be declined is entered there, and alone goes back.
    """
    every, accepted = carry.save(list(how.owners), how.found), module.accepted()
    begun: dict[Card, Saved] = {}
    outcomes: dict[Card, Outcome] = {}
    try:
        if how.owners and how.driver == STOCK:
            host.run("modprobe", STOCK)
        module.accept(how.accepted)
        for card, saved in every.items():
            begun[card] = saved
            try:
                outcomes[card] = move(card, how.driver, saved, seconds)
            except NotTaken as refusal:
                # A card that had no driver must not keep the others from leaving ours.
                is_fatal = refusal.is_fault if how.driver == OURS else saved.driver
                if skipped is None or is_fatal:
                    raise
                skipped[card] = refusal.reason
                move(card, saved.driver, saved)
                del begun[card]
        yield outcomes
    except BaseException:
        with suppress(OSError):
            module.accept(accepted)
        go_back(begun)
        raise
