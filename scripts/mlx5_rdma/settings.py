# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The settings that a new RDMA device lacks, and how each is read and written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import cgroups, host
from .devices import Device
from .host import Failure

RDMA_CM = Path("/sys/kernel/config/rdma_cm")


@dataclass(frozen=True)
class Setting:
    # Gives "" where the device has no such setting.
    read: Callable[[Device], str]
    write: Callable[[Device, str], object]


@contextmanager
def manager_folder(device: Device) -> Iterator[Path]:
    """The settings show only while the folder exists, but they outlast it."""
    folder = RDMA_CM / device.name
    is_new = not folder.exists()
    folder.mkdir(exist_ok=True)
    try:
        yield folder / "ports/1"
    finally:
        if is_new:
            folder.rmdir()


def of_manager(name: str) -> Setting:
    def read(device: Device) -> str:
        with suppress(OSError), manager_folder(device) as folder:
            return host.read(folder / name)
        return ""

    def write(device: Device, value: str) -> None:
        with manager_folder(device) as folder:
            host.write(folder / name, value)

    return Setting(read, write)


def of_sysfs(name: str) -> Setting:
    return Setting(
        lambda device: device.read(name),
        lambda device, value: device.namespace.write(device.path / name, value),
    )


def of_tool(show: str, pattern: str, change: str) -> Setting:
    """`show` and `change` are commands of `rdma`, with {} for the device."""

    def rdma(command: str, device: Device, *value: str) -> str:
        return device.rdma(*(word.format(device.name) for word in command.split()), *value)

    def read(device: Device) -> str:
        # An older tool lacks some of the commands.
        with suppress(Failure):
            return "".join(re.findall(pattern, rdma(show, device))[:1])
        return ""

    return Setting(read, lambda device, value: rdma(change, device, *value.split()))


def of_cgroup(file: Path) -> Setting:
    return Setting(
        lambda device: cgroups.limits_in(file).get(device.name, ""),
        lambda device, value: host.write(file, f"{device.name} {value}"),
    )


SETTINGS = {
    "default_roce_tos": of_manager("default_roce_tos"),
    "default_roce_mode": of_manager("default_roce_mode"),
    "node_desc": of_sysfs("node_desc"),
    "hw_counters/lifespan": of_sysfs("ports/1/hw_counters/lifespan"),
    "adaptive-moderation": of_tool(
        "dev show {}", r"adaptive-moderation (\w+)", "dev set {} adaptive-moderation"
    ),
    "automatic counters": of_tool(
        "statistic qp mode link {}/1",
        r"qp auto (off|\S+ on(?: optional-counters on)?)",
        "statistic qp set link {}/1 auto",
    ),
    "optional-counters": of_tool(
        "statistic mode link {}/1",
        r"optional-counters (\S+)",
        "statistic set link {}/1 optional-counters",
    ),
}


def read(device: Device) -> dict[str, str]:
    values = {name: setting.read(device) for name, setting in SETTINGS.items()}
    return {name: value for name, value in values.items() if value}


def apply(device: Device, name: str, value: str) -> bool:
    """Say whether it had to be written. A name that is not in the table is a cgroup's file."""
    setting = SETTINGS.get(name) or of_cgroup(Path(name))
    if setting.read(device) == value:
        return False
    setting.write(device, value)
    if (now := setting.read(device)) != value:
        raise Failure(f"the new device has {now or 'none'}")
    return True
