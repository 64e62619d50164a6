# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Setting up a mock host, and reading back what an operator would care about."""

from pathlib import Path

import kernel
from kernel import BOX, CORE, INITRAMFS, LIMITS, MANAGER, address_of, get, put

A, B, C = map(address_of, range(3))


def owners():
    return [kernel.owner(device) for device in kernel.offered()]


def device(address):
    return kernel.device_of(CORE / address)


def customize(address, name, is_boxed=False):
    kernel.rename(device(address), name)
    if is_boxed:
        kernel.set_namespace(device(address), BOX.name)
    for file, text in (("moderation", "off"), ("auto", "type,pid on"), ("node_desc", "$a 'b'")):
        put(device(address) / file, text)
    put(MANAGER / name / "ports/1/default_roce_tos", "106")
    kernel.set_limits(name, f"{name} hca_handle=2 hca_object=max")


def settings():
    def of(found):
        tos = get(MANAGER / found.name / "ports/1/default_roce_tos")
        return [str(found), tos, *(get(found / file) for file in kernel.DEFAULTS)]

    devices = (kernel.device_of(offered.parent) for offered in kernel.offered())
    return [of(found) if found else None for found in devices], sorted(get(LIMITS).splitlines())


def everything():
    left = [*Path("/run").glob("*/*"), *Path("/var/lib").glob("*")]
    return {
        "owners": owners(),
        "settings": settings(),
        "modules": kernel.loaded(),
        "accepted": get(kernel.MODULE / "parameters/devices"),
        "configuration": get(kernel.CONFIGURATION),
        "initramfs": get(INITRAMFS),
        "files left": sorted(str(path) for path in left if path.suffix != ".new"),
    }
