# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""IPoIB interfaces. An Ethernet one is mlx5_core's and stays, but these go with the driver."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from . import namespaces
from .cards import NETDEVS
from .devices import Device
from .host import Failure
from .namespaces import Namespace

# A child is made through `ip`, or through its parent's file create_child.
PARENT, CHILD, FILE_CHILD = "parent", "child", "child by file"


@dataclass(frozen=True)
class Interface:
    name: str
    namespace: Namespace
    role: str
    guid: str
    pkey: str
    is_up: bool
    # Each is the words of an `ip` command, without the interface. A mode bounds the MTU.
    settings: list[list[str]]

    def ip(self, kind: str, verb: str, *words: str) -> None:
        self.namespace.run("ip", kind, verb, "dev", self.name, *words)

    @property
    def first_name(self) -> str:
        """A new child's, before it is moved. Its own name may be taken beside the parent."""
        return f"rdma{zlib.crc32(f'{self.namespace.inode} {self.name}'.encode()):08x}"

    def is_like(self, other: Interface) -> bool:
        """Several children may share a key, so those are told apart by their names."""
        is_placed = (self.name, self.namespace) == (other.name, other.namespace)
        if self.role == other.role == CHILD:
            return self.pkey == other.pkey and (is_placed or other.name == self.first_name)
        return self.role == other.role and (self.role == PARENT or self.pkey == other.pkey)


def address_words(address: dict[str, Any]) -> list[str]:
    own, length = address["local"], address["prefixlen"]
    words = [f"{own}/{length}"]
    if "address" in address:
        words = [own, "peer", f"{address['address']}/{length}"]
    for key in ("broadcast", "label", "metric", "scope"):
        words += [key, str(address[key])] if key in address else []
    return words + [flag for flag in ("noprefixroute", "nodad") if address.get(flag)]


def settings_of(row: dict[str, Any]) -> Iterator[list[str]]:
    own = row["linkinfo"]["info_data"]
    yield ["link", "set", "type", "ipoib", "mode", own["mode"]]
    yield ["link", "set", "type", "ipoib", "umcast", str(int(own["umcast"], 16))]
    for key, word in (("mtu", "mtu"), ("txqlen", "txqlen"), ("ifalias", "alias"), ("master",) * 2):
        if key in row:
            yield ["link", "set", word, str(row[key])]
    # The kernel or a DHCP client makes the others again when the link comes up.
    for address in row["addr_info"]:
        if not address.get("dynamic") and address.get("protocol") != "kernel_ll":
            yield ["address", "replace", *address_words(address)]


def interface_of(row: dict[str, Any], namespace: Namespace) -> Interface:
    files = {path.name for path in namespace.find(NETDEVS / row["ifname"], "*")}
    return Interface(
        name=row["ifname"],
        namespace=namespace,
        role=PARENT if "create_child" in files else FILE_CHILD if "parent" in files else CHILD,
        guid="".join(row["address"].split(":")[-8:]),
        pkey="0x" + "".join(row["broadcast"].split(":")[8:10]),
        is_up="UP" in row["flags"],
        settings=list(settings_of(row)),
    )


def survey(places: Iterable[Namespace]) -> Iterator[Interface]:
    for namespace in places:
        with namespace.unless_ended():
            for row in json.loads(namespace.run("ip", "-j", "-d", "address", "show")):
                if row.get("linkinfo", {}).get("info_kind") == "ipoib":
                    yield interface_of(row, namespace)


def guid_of(device: Device) -> str:
    return "".join(device.port("gids/0").split(":")[-4:])


def of(found: Iterable[Device]) -> dict[Device, list[Interface]]:
    """Each device's interfaces in all namespaces, with the parent first."""
    guids = {d: guid_of(d) for d in found if d.port("link_layer") == "InfiniBand"}
    every = sorted(survey(namespaces.every() if guids else ()), key=lambda i: i.role != PARENT)
    return {device: [i for i in every if i.guid == guid] for device, guid in guids.items()}


def make_child(parent: Interface, wanted: Interface) -> None:
    if wanted.role == FILE_CHILD:
        parent.namespace.write(NETDEVS / parent.name / "create_child", wanted.pkey)
        return
    # mlx5_core looks for the parent of an enhanced child only in the child's namespace.
    child = ["name", wanted.first_name, "type", "ipoib", "pkey", wanted.pkey]
    parent.namespace.run("ip", "link", "add", "link", parent.name, *child)


def bring_back(wanted: Interface, places: list[Namespace]) -> Interface:
    """Find or make the interface, and give it its name and namespace."""

    def present() -> list[Interface]:
        return [i for i in survey(p for p in places if p.exists) if i.guid == wanted.guid]

    wanted.namespace.must_exist()
    found = present()
    parent = next((interface for interface in found if interface.role == PARENT), None)
    if parent and not any(map(wanted.is_like, found)):
        make_child(parent, wanted)
        found = present()
    now = next(filter(wanted.is_like, found), None)
    if not now:
        raise Failure("the new device has no such interface")
    if now.namespace != wanted.namespace:
        with wanted.namespace.alias() as alias:
            now.ip("link", "set", "netns", alias, "name", wanted.name)
    elif now.name != wanted.name:
        now.ip("link", "set", "name", wanted.name)
    return now
