# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Moving cards between the two drivers now. Either every card moves, or none does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from . import cards, host, status, users
from .cards import Card
from .host import CHECKOUT, OURS, STOCK, Exit, Failure, say

DRIVERS = Path("/sys/bus/auxiliary/drivers")
FILES = f"{OURS}_files"


def refuse_if_used(moving: Sequence[Card], advice: str) -> None:
    busy = [
        f"{card.address} is in use by {', '.join(names)}"
        for card in moving
        if (names := users.of(card))
    ]
    if busy:
        raise Failure("\n".join([*busy, f"Nothing was changed. {advice}"]), Exit.IN_USE)


def refuse_vendor_stack() -> None:
    """Its RDMA core and mlx5_core are not those that the kernel's headers describe."""
    if host.find("ofed_info"):
        raise Failure(f"a vendor's OFED is installed, and {OURS} needs the kernel's own RDMA core")


def load_ours(wanted: Sequence[Card]) -> None:
    """Have the module accept these cards, and no more than it already does."""
    addresses = [address for card in wanted for address in card.addresses]
    option = f"devices={','.join(addresses)}"
    built = CHECKOUT / f"{OURS}.ko"
    if host.is_loaded(OURS):
        if listed := status.listed_devices():
            host.write(status.DEVICES, ",".join(sorted({*listed, *addresses})))
    elif host.is_installed(OURS):
        try:
            host.run("modprobe", OURS, option)
        except Failure as failure:
            raise Failure(f"{failure}\n{status.logged_reason(wanted[0]) or ''}".strip()) from None
    elif built.exists():
        host.run("modprobe", "ib_uverbs")
        if not host.is_loaded(FILES):
            host.run("insmod", CHECKOUT / f"{FILES}.ko")
        host.run("insmod", built, option)
    else:
        raise Failure(f"{OURS} is not installed for this kernel, and not built in this folder")


def give(card: Card, driver: str | None) -> None:
    offered, owner = card.auxiliary(), card.driver
    if not offered or owner == driver:
        return
    if owner:
        host.write(offered / "driver/unbind", offered.name)
    if driver:
        host.write(DRIVERS / f"{driver}.rdma/bind", offered.name)


def bring_up(card: Card, driver: str, seconds: int | None) -> None:
    try:
        give(card, driver)
    except OSError as error:
        reason = status.logged_reason(card) or error.strerror
        raise Failure(f"{driver} did not take {card.address}: {reason}") from error
    if seconds and not host.wait_until(lambda: card.port("state") == "ACTIVE", seconds):
        raise Failure(f"the port of {card.address} was not active after {seconds} s with {driver}")


def unload_if_idle() -> None:
    if host.is_loaded(OURS) and all(card.driver != OURS for card in cards.present()):
        host.output("rmmod", OURS)
        # It stays while a process has one of its files open.
        host.output("rmmod", FILES)


def put_stock_last() -> None:
    """A card's next device, as after a reset, goes to the driver that was loaded first."""
    is_idle = host.is_loaded(STOCK) and not any(DRIVERS.glob(f"{STOCK}.*/mlx5_core.*"))
    if is_idle and host.output("rmmod", STOCK) is not None:
        host.output("modprobe", STOCK)


def go_back(owners: dict[Card, str | None], listed: list[str] | None) -> None:
    for card, owner in owners.items():
        try:
            give(card, owner)
            say(f"{card.address} is with {owner or 'no driver'}, as before")
        except OSError as error:
            say(f"{card.address} could not go back to {owner}: {error.strerror}; reboot")
    if listed is None:
        unload_if_idle()
    elif listed:
        with suppress(OSError):
            host.write(status.DEVICES, ",".join(listed))


@contextmanager
def moved(chosen: Sequence[Card], driver: str, seconds: int | None, advice: str) -> Iterator[None]:
    """Move the cards, and move them back if that or the body fails. Active ports get `seconds`."""
    owners = {card: card.driver for card in chosen if card.driver != driver}
    active = {card for card in owners if card.port("state") == "ACTIVE"}
    listed = status.listed_devices() if host.is_loaded(OURS) else None
    for card in owners:
        if not card.auxiliary():
            raise Failure(f"{driver} cannot take {card.address}: {status.why_not_offered(card)}")
    refuse_if_used(list(owners), advice)
    try:
        if owners and driver == OURS:
            load_ours(list(owners))
        elif owners:
            host.run("modprobe", STOCK)
        for card in owners:
            bring_up(card, driver, seconds if card in active else None)
        yield
    except BaseException:
        go_back(owners, listed)
        raise
    if owners and driver == OURS:
        put_stock_last()
