# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A type of service that lands on a priority without flow control."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import host, namespaces, settings
from ..devices import Device
from ..host import Failure
from .port import Port
from .problem import Problem, Severity, command

TOS_FILE = "ports/1/default_roce_tos"
# The kernel's socket priority for bits 3 and 4 of a ToS, which a VLAN's egress map starts from.
SOCKET_PRIORITIES = (0, 2, 6, 4)
ECN_CAPABLE = 0x2


@dataclass(frozen=True)
class Way:
    """How a netdev's packets get their priority. The card goes by DSCP if it has such a table."""

    netdev: str
    by_dscp: dict[int, int]
    vlan: str | None = None
    egress: tuple[tuple[int, int], ...] = ()

    def priority(self, tos: int) -> int:
        if self.by_dscp:
            return self.by_dscp.get(tos >> 2, tos >> 5)
        return dict(self.egress).get(socket_priority(tos), 0)

    def rule(self, tos: int) -> str:
        if self.by_dscp:
            return f"{self.netdev} trusts DSCP, and the ToS holds DSCP {tos >> 2}"
        if self.vlan:
            return f"the egress map of {self.vlan} maps socket priority {socket_priority(tos)}"
        return f"{self.netdev} trusts only VLAN tags, and these packets have none"

    def steer(self, tos: int, priority: int) -> str:
        if self.vlan:
            mapping = f"{socket_priority(tos)}:{priority}"
            return command("ip link set dev {} type vlan egress-qos-map {}", self.vlan, mapping)
        return command("dcb app replace dev {} dscp-prio {}", self.netdev, f"{tos >> 2}:{priority}")


def socket_priority(tos: int) -> int:
    return SOCKET_PRIORITIES[tos >> 3 & 3]


def default_tos(port: Port) -> int:
    try:
        with settings.manager_folder(Device(port.card, port.name, namespaces.OWN)) as folder:
            return int(host.read(folder / "default_roce_tos") or 0)
    except OSError as error:
        raise Failure(f"cannot read the ToS in {error.filename}: {error.strerror}") from error


def dcb(table: str, netdev: str) -> dict[str, Any]:
    try:
        return dict(json.loads(host.run("dcb", "-j", "-N", table, "show", "dev", netdev) or "{}"))
    except Failure as failure:
        if "not supported" in str(failure):
            raise Failure(f"{netdev} has no DCB; a virtual function's is its parent's") from failure
        raise


def ways(port: Port, netdev: str) -> list[Way]:
    if by_dscp := dict(dcb("app", netdev).get("dscp_prio", ())):
        return [Way(netdev, by_dscp)]
    links = {row.get("ifname"): row for row in json.loads(host.run("ip", "-j", "-d", "link"))}
    users = sorted({gid.netdev for gid in port.gids if gid and gid.is_usable} & links.keys())
    if any(links.get(name, {}).get("qdisc") == "mqprio" for name in (netdev, *users)):
        raise Failure(f"an mqprio qdisc decides the priority on {netdev}")
    found = {}
    for name in users:
        details = links[name].get("linkinfo", {})
        vlan = name if details.get("info_kind") == "vlan" else None
        pairs = details["info_data"].get("egress_qos", ()) if vlan else ()
        found[vlan] = Way(netdev, {}, vlan, tuple((pair["from"], pair["to"]) for pair in pairs))
    return list(found.values())


def repair(port: Port, way: Way, tos: int, lossless: list[int]) -> Iterator[str]:
    target = lossless[0] if lossless else way.priority(tos) or tos >> 5
    if not lossless:
        yield command("dcb pfc set dev {} prio-pfc {}", way.netdev, f"{target}:on")
    if not tos:
        # Steering ToS 0 would take all other traffic along. For priority 3 this is the usual 106.
        tos, folder = (8 * target + 2) << 2 | ECN_CAPABLE, settings.RDMA_CM / port.name
        yield command("mkdir -p {} && echo {} >{}", folder, tos, folder / TOS_FILE)
    if way.priority(tos) != target:
        yield way.steer(tos, target)


def check(port: Port, given_tos: int | None) -> Iterator[Problem]:
    if not port.is_ethernet:
        return
    tos = default_tos(port) if given_tos is None else given_tos
    for netdev in port.netdevs:
        lossless = [n for n, is_on in enumerate(dcb("pfc", netdev.name)["prio_pfc"]) if is_on]
        # With neither, nobody has asked for a lossless class.
        for way in ways(port, netdev.name) if tos or lossless else ():
            if way.priority(tos) in lossless:
                continue
            priorities = ", ".join(map(str, lossless)) or "none"
            yield Problem(
                Severity.WARNING,
                f"ToS {tos} lands on priority {way.priority(tos)}, which has no PFC",
                [
                    f"{'default_roce_tos' if given_tos is None else '--tos'} is {tos}",
                    way.rule(tos),
                    f"the priorities with PFC on {netdev.name}: {priorities}",
                ],
                "Under congestion its packets are dropped. The switches must agree with the "
                "setting. On a fabric that is meant to be lossy, use --skip priority.",
                " && ".join(repair(port, way, tos, lossless)),
            )
