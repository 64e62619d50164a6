# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A card without a device, a port that is down, and a bond that has lost a port."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .. import host
from ..cards import CORE, Card
from ..host import STOCK, Failure
from .port import Port
from .problem import Problem, Severity, command

IFF_UP = 0x1
CABLE = "Check the cable, its modules and the port at its other end."

NO_CARD = Problem(
    Severity.ERROR,
    "mlx5_core has no card",
    [f"{CORE} lists no PCI function"],
    "Load the driver. If lspci shows a card all the same, the kernel log says why it was refused.",
    "modprobe mlx5_core",
)


def why_no_device(card: Card) -> Iterator[Problem]:
    offered = card.auxiliary()
    if card.driver:
        raise Failure("its device is in another network namespace, or on another function")
    if offered:
        yield Problem(
            Severity.ERROR,
            "no RDMA driver has the card",
            [f"{offered.name} is bound to none"],
            "mlx5-rdma status says why.",
            command(
                "modprobe {} && echo {} >/sys/bus/auxiliary/drivers_probe", STOCK, offered.name
            ),
        )
        return
    place = f"pci/{card.address}"
    steps = (
        command("devlink dev param set {} name {} value true cmode driverinit", place, name)
        for name in ("enable_roce", "enable_rdma")
    )
    yield Problem(
        Severity.ERROR,
        "RDMA is off on the card",
        ["mlx5_core offers no RDMA device for it"],
        "Turn it on. The reload interrupts the card's netdev.",
        "; ".join((*steps, command("devlink dev reload {}", place))),
    )


def is_up(netdev: Path) -> bool:
    return bool(int(host.read(netdev / "flags") or "0", 16) & IFF_UP)


def netdev_remedy(netdev: Path) -> tuple[str, str, str]:
    if is_up(netdev):
        return f"{netdev.name} has no carrier", CABLE, command("ethtool {}", netdev.name)
    fix = command("ip link set dev {} up", netdev.name)
    return f"{netdev.name} is set down", "Bring it up.", fix


def remedy(port: Port) -> tuple[str, str, str]:
    """Why the port is not active, what to do, and the command."""
    if port.is_ethernet:
        master = port.card.master
        netdevs = [master] if master and not is_up(master) else port.netdevs
        if netdevs:
            return netdev_remedy(netdevs[0])
        return "it has no netdev in this namespace", "Look where it has gone.", "ip netns list"
    physical = port.card.port("phys_state")
    if physical == "LinkUp":
        advice = "Run a subnet manager on one host or switch of the fabric."
        return "no subnet manager has set it up", advice, "systemctl start opensm"
    if physical == "Disabled":
        fix = command("ibportstate -C {} -P 1 -D 0 1 enable", port.name)
        return "it is disabled", "Enable it.", fix
    return "it finds no partner", CABLE, command("ibstat {} 1", port.name)


def check(port: Port) -> Iterator[Problem]:
    state = f"its state is {port.card.port('state')}, and physically {port.card.port('phys_state')}"
    if not port.is_active:
        why, advice, fix = remedy(port)
        yield Problem(Severity.ERROR, "the port is down", [state, why], advice, fix)
        return
    for netdev in port.netdevs if port.card.bonded else ():
        if host.read(netdev / "carrier") != "1":
            why, advice, fix = netdev_remedy(netdev)
            yield Problem(Severity.WARNING, "the bond has lost a port", [why], advice, fix)
