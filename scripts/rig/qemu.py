# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""QEMU's command line."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import cache, kernels, root

MEMORY = "2G"
KVM_TRIAL_SECONDS = 10
# Hides five-level paging, with which some stock drivers want huge tables.
CPU = {"kvm": "host,la57=off", "tcg": "max,la57=off"}
BASE = ("qemu-system-x86_64", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot")
PRELOAD = ("env", "LD_PRELOAD=/work/spin.so")
DISK = ("-drive", "file=/kernel/disk.img,format=raw,if=virtio,cache=unsafe")


def kvm_boots_linux() -> bool:
    """With no root to mount, a kernel that boots panics, which ends QEMU."""
    trial = [
        *("timeout", "-sKILL", str(KVM_TRIAL_SECONDS), *BASE, "-m", "512M", "-serial", "stdio"),
        *("-machine", "q35,accel=kvm", "-cpu", CPU["kvm"]),
        *("-kernel", "/kernel/vmlinuz", "-append", "console=ttyS0 quiet panic=-1"),
    ]
    command = root.command(trial, {"/kernel": kernels.get(kernels.NEWEST).path})
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return run.returncode == 0 and b"Unable to mount root" in run.stdout


def kvm_works() -> bool:
    """Inside some virtual machines /dev/kvm opens, yet cannot run Linux."""
    if os.environ.get("MLX5_RDMA_KVM") == "0" or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    host_boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    verdict = cache.folder() / "kvm"
    if not verdict.exists() or not verdict.read_text().startswith(host_boot):
        works = kvm_boots_linux()
        cache.say("using KVM" if works else "/dev/kvm cannot boot Linux here, so QEMU emulates")
        verdict.write_text(f"{host_boot} {works}")
    return verdict.read_text().endswith("True")


def share(tag: str, writable: bool) -> list[str]:
    options = "" if writable else ",readonly=on"
    return [
        "-virtfs",
        f"local,path=/{tag},mount_tag={tag},security_model=none,multidevs=remap{options}",
    ]


def output_port(name: str) -> list[str]:
    return [
        *("-chardev", f"file,id={name},path=/work/{name}"),
        *("-device", f"virtserialport,chardev={name},name={name}"),
    ]


def card(slot: int, sockets: Sequence[str | None]) -> list[str]:
    """A function without a socket stands in for a virtual one, whose header Linux must read."""
    words = ["-device", f"pcie-root-port,id=slot{slot},chassis={slot}"]
    for number, socket in enumerate(sockets):
        device: dict[str, object] = {
            "driver": "pci-testdev",
            "bus": f"slot{slot}",
            "addr": f"0.{number}",
            "multifunction": len(sockets) > 1,
        }
        if socket:
            device |= {"driver": "vfio-user-pci", "socket": {"type": "unix", "path": socket}}
        words += ["-device", json.dumps(device)]
    return words


def command(
    kernel_arguments: Sequence[str],
    cards: Sequence[Sequence[str | None]],
    cpus: int,
    icount: bool,
    iommu: bool,
    shared: bool,
    interactive: bool,
) -> list[str]:
    accelerator = "kvm" if not icount and kvm_works() else "tcg"
    terminal = ("-chardev", "stdio,id=tty,signal=off", "-device", "virtconsole,chardev=tty")
    return [
        *(PRELOAD if cpus > 1 and accelerator == "tcg" else ()),
        *BASE,
        *("-machine", f"q35,accel={accelerator},memory-backend=ram,sata=off,i8042=off"),
        *("-cpu", CPU[accelerator], "-smp", str(cpus), "-m", MEMORY),
        *(("-icount", "shift=0") if icount else ()),
        # In caching mode the guest reports each mapping, which QEMU passes on to the model.
        *(("-device", "intel-iommu,caching-mode=on,intremap=off") if iommu else ()),
        # The model maps the same memory for its DMA.
        *("-object", f"memory-backend-memfd,id=ram,size={MEMORY},share=on"),
        *("-kernel", "/kernel/vmlinuz", "-initrd", "/work/initramfs"),
        *("-append", " ".join(kernel_arguments), "-serial", "file:/work/console.log"),
        *(word for slot, sockets in enumerate(cards, 1) for word in card(slot, sockets)),
        *("-device", "virtio-serial-pci", *output_port("stdout"), *output_port("stderr")),
        *(terminal if interactive else ()),
        *share("guest", writable=False),
        *share("kernel", writable=False),
        *share("src", writable=False),
        *share("work", writable=True),
        *(share("share", writable=True) if shared else ()),
    ]
