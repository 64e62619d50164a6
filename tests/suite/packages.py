# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The packages, their life in a guest with a disk, and builds for other machines."""

import re
import shutil
from functools import partial

from rig import build, kernels, machine, root
from rig.cache import CHECKOUT, RigError

from .outcome import Group, capture, check

README = CHECKOUT / "README.md"
SOURCES = [f"/src/{name}" for name in build.DRIVER_SOURCES]
TOOLS = (
    "make lintian rpm git e2fsprogs mount clang lld llvm bc bison flex libc6-dev libelf-dev "
    "libssl-dev"
)
SYSTEM = (
    "linux-image-amd64 linux-headers-amd64 initramfs-tools systemd-sysv udev dkms openssl git "
    "python3 kmod iproute2 procps e2fsprogs rdma-core nvme-cli fio zstd ccache"
)
# The boots of a disk, which starts fresh for each of these.
LIVES = {
    "life": ("installs", "enabled", "disabled", "purged"),
    "git": ("clones", "from_git", "unbuildable"),
}
# The architecture and its options, and what the module's ELF header must say.
TARGETS = {
    "clang": (["x86_64"], "X86-64"),
    "arm64-4k": (["arm64", "ARM64_4K_PAGES"], "AArch64"),
    "arm64-64k": (["arm64", "ARM64_64K_PAGES"], "AArch64"),
    "big-endian": (["s390"], "big endian"),
}


def with_tools(script, work, mounts=None):
    tools = root.with_packages(TOOLS.split())
    return capture(root.command(["sh", "-ec", script], {"/work": work, **(mounts or {})}, tools))


def must(script, work, mounts=None):
    status, output = with_tools(script, work, mounts)
    if status:
        raise RigError(f"{script} failed:\n{output[-3000:]}")
    return output


def fresh(name):
    folder = build.BUILD / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def project_in(name):
    """A folder with the project as a git repository, and its .deb."""
    work = fresh(name)
    shutil.copytree(CHECKOUT, work / "project", ignore=shutil.ignore_patterns("build", ".git"))
    commit = "git -c user.name=test -c user.email=test@example.org commit -qm Test"
    must(f"cd /work/project; git init -q; git add .; {commit}; make deb; mv build/*.deb ..", work)
    return work


def formats():
    work = project_in("packages")
    tags = must("lintian --allow-root /work/*.deb", work)
    yield check("lintian has nothing to say", not tags, tags)
    files = must("cd /work/project; make -s rpm >/dev/null; rpm -qlp build/noarch/*.rpm", work)
    wanted = ("/usr/bin/mlx5-rdma", "/dkms.conf", "/mlx5-rdma.8", "/wq/send.c")
    yield check("the RPM is whole", all(name in files for name in wanted), files)


def installs():
    staged = fresh("staged")
    status, output = capture(["make", "-C", CHECKOUT, "install", f"DESTDIR={staged}"])
    yield check("make install", status == 0, output)
    status, output = capture([staged / "usr/bin/mlx5-rdma", "explain", "--json", "/dev/null"])
    yield check("the installed command runs", status == 0 and "[]" in output, output)
    capture(["make", "-C", CHECKOUT, "uninstall", f"DESTDIR={staged}"])
    left = [str(path) for path in staged.rglob("*") if not path.is_dir()]
    yield check("make uninstall", not left, "\n".join(left))


def boot_stage(disk, share, stage):
    """The kernel and the initramfs come from the disk, as a boot loader would take them."""
    take = "debugfs -R 'dump /boot/{} /work/{}' /work/disk.img"
    must("e2fsck -p /work/disk.img || [ $? = 1 ]", disk)
    release = must("debugfs -R 'ls /boot' /work/disk.img | grep -o 'vmlinuz-[^ ]*'", disk)
    release = release.rpartition("vmlinuz-")[2].strip()
    must(take.format(f"vmlinuz-{release}", "vmlinuz"), disk)
    must(take.format(f"initrd.img-{release}", "initramfs"), disk)
    options = machine.Options(
        command=["/src/tests/package/stage", stage],
        disk=disk,
        share=share,
        cards=2,
        cpus=2,
        timeout=1800,
        # Poisoning would slow the compiler.
        append=["root=/dev/vda", "rw", "fsck.mode=skip", "slub_debug=-", "page_poison=0"],
    )
    result = machine.run(options)
    detail = "\n".join([result.output()[-3000:], *result.problems, f"logs in {result.logs}"])
    outcome = check(stage, result.status == 0 and not result.problems, detail)
    if outcome.verdict == "ok":
        result.discard()
    return outcome


def life_on_a_disk(stages):
    share, disk = project_in("package"), fresh("disk")
    must("tests/package/make-disk", disk, {"/guest": root.with_packages(SYSTEM.split())})
    for stage in stages:
        outcome = boot_stage(disk, share, stage)
        yield outcome
        if outcome.verdict != "ok":
            return
    shutil.rmtree(disk)


def readme_builds():
    """The README's own command, which would take a quarter of an hour in a guest."""
    block = re.search(r"<!-- test: build -->\n```sh\n(.*?)```", README.read_text(), re.S)[1]
    script = f"cd /work; cp -r /src/Makefile {' '.join(SOURCES)} .; export KDIR=/kernel/build"
    work = fresh("readme")
    mounts = {"/work": work, "/kernel": kernels.get("6.12").path}
    status, output = capture(root.command(["sh", "-ec", f"{script}\n{block}"], mounts))
    yield check("builds", status == 0 and (work / "mlx5_rdma.ko").exists(), output[-3000:])
    shutil.rmtree(work)


def cross_build(arguments, header):
    work = fresh("cross")
    script = f"tests/package/cross-build {' '.join(arguments)}"
    status, output = with_tools(script, work, {"/kernel": kernels.source()})
    yield check("builds without a warning", status == 0 and header in output, output[-6000:])
    shutil.rmtree(work)


QUICK = [Group("package/install", installs)]
LONG = [
    Group("long/package-formats", formats, 0.5),
    *(Group(f"long/package-{n}", partial(life_on_a_disk, life), 7) for n, life in LIVES.items()),
    Group("long/readme-build", readme_builds, 1),
    *(Group(f"long/build-{n}", partial(cross_build, *how), 1.5) for n, how in TARGETS.items()),
]
