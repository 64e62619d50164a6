# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""KUnit, on a small kernel that has no card and no root."""

import shutil

from rig import build, kernels, machine, qemu, root
from rig.cache import CHECKOUT

from . import judge
from .outcome import Group, capture, check, reported

SOURCE = CHECKOUT / "tests/kunit"
SECONDS = 300
INIT = b"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t debugfs debug /sys/kernel/debug
/kunit "$(cat /filter)"
echo "STATUS $?"
reboot -f
"""
PACK = """cd /work; mkdir bin lib proc sys; chmod +x init
cp /usr/bin/busybox bin; cp -r /kernel/modules lib; cp /src/tests/guest/kunit .
find . | cpio --quiet -o -H newc >/tmp/initramfs; exec "$@"
"""
QEMU = [
    *("timeout", str(SECONDS), *qemu.BASE, "-cpu", qemu.CPU["tcg"], "-m", "512M"),
    *("-kernel", "/kernel/vmlinuz", "-initrd", "/tmp/initramfs"),
    *("-append", "console=ttyS0 loglevel=5 panic=-1 oops=panic"),
    *("-serial", "file:/work/console.log"),
]


def run(glob="*"):
    kernel = kernels.get("kunit")
    modules = build.modules_of(build.module(kernel, SOURCE))
    files = {f"modules/{name}": content for name, content in modules.items()}
    work = machine.new_run({"init": INIT, "filter": glob.encode(), **files})
    mounts = {"/kernel": kernel.path, "/work": work}
    _, said = capture(root.command(["sh", "-ec", PACK, "sh", *QEMU], mounts))
    console = work / "console.log"
    output = console.read_text(errors="replace") if console.exists() else ""
    complaint = machine.kernel_complaint(console)
    shutil.rmtree(work)

    outcomes = list(reported(output))
    yield from judge.skips(outcomes, machine.Options(kernel="kunit"))
    has_ended = outcomes and "STATUS 0" in output
    yield check("clean end", has_ended and not complaint, complaint or said + output[-2000:])


QUICK = [Group("kunit/all", run)]
