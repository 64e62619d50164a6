# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The packages, their life in a guest with a disk, and builds for other machines."""

import re
import shutil
from functools import partial

from rig import build, cache, kernels, machine, root
from rig.cache import CHECKOUT, RigError

from .outcome import Group, Outcome, capture, check

README = CHECKOUT / "README.md"
SOURCES = [f"/src/{name}" for name in build.DRIVER_SOURCES]
FIRST_RELEASE = "e339620"
# The Debian packages of two roots, which only the long run sets up.
TOOLS = "make lintian clang lld llvm bc bison flex libc6-dev libelf-dev libssl-dev"
SYSTEM = (
    "linux-image-amd64 linux-headers-amd64 initramfs-tools systemd-sysv udev dkms openssl git "
    "python3 kmod iproute2 procps e2fsprogs rdma-core nvme-cli fio zstd ccache rpm dnf dracut-core"
)
# The functions of tests/package/step, each list in one copy of that system.
STEPS = {
    "rpm": (
        *("become_rhel", "rpm_without_headers", "rpm_builds_for_every_kernel"),
        *("dracut_images_honour_enable", "initramfs_follows_dkms"),
        *("kernel_without_image_gets_none", "failed_initramfs_is_reported"),
        *("rpm_reports_a_failed_build", "rpm_leaves_nothing"),
    ),
    "debian": (
        *("set_up", "deb_builds_for_every_kernel"),
        *("make_install_replaces_a_version", "make_uninstall_leaves_nothing"),
    ),
}
# The architecture and its options, and what the module's ELF header must say.
TARGETS = {
    "clang": (["x86_64"], "X86-64"),
    "arm64-4k": (["arm64", "ARM64_4K_PAGES"], "AArch64"),
    "arm64-64k": (["arm64", "ARM64_64K_PAGES"], "AArch64"),
    "big-endian": (["s390"], "big endian"),
}


def in_root(packages, script, mounts):
    place = root.with_packages(packages.split())
    return capture(root.command(["sh", "-ec", script], mounts, place))


def must(script, work):
    status, output = in_root(SYSTEM, script, {"/work": work})
    if status:
        raise RigError(f"{script} failed:\n{output[-3000:]}")
    return output


def fresh(name):
    folder = build.BUILD / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def project_in(name):
    """A folder with the project as a git repository, and its new.deb."""
    work = fresh(name)
    shutil.copytree(CHECKOUT, work / "project", ignore=shutil.ignore_patterns("build", ".git"))
    commit = "git -c user.name=test -c user.email=test@example.org commit -qm Test"
    must(f"cd /work/project; git init -q; git add .; {commit}", work)
    must("cd /work/project; make deb; mv build/*.deb ../new.deb", work)
    return work


def add_first_release(work):
    """Make first.deb, unless the checkout lacks its history."""
    archive = ["git", "-C", CHECKOUT, "archive", "-o", work / "first.tar", FIRST_RELEASE]
    if not shutil.which("git") or capture(archive)[0]:
        return False
    must("cd /tmp; tar -xf /work/first.tar; make deb; mv build/*.deb /work/first.deb", work)
    return True


def copy_of_system(name):
    """A folder whose tree/ may be changed."""
    work = fresh(name)
    status, output = capture(["cp", "-a", root.with_packages(SYSTEM.split()), work / "tree"])
    if status:
        raise RigError(output)
    return work


def dkms_ccache():
    (cache.folder() / "ccache-dkms").mkdir(exist_ok=True)
    return cache.folder() / "ccache-dkms"


def in_copy(work, share, *command):
    mounts = {"/share": share, "/ccache": dkms_ccache()}
    return capture(root.command(command, mounts, work / "tree"))


def lintian():
    work = project_in("lintian")
    status, tags = in_root(TOOLS, "lintian --allow-root /work/new.deb", {"/work": work})
    yield check("lintian has nothing to say", not status and not tags, tags)
    shutil.rmtree(work)


def steps_in_a_copy(name):
    share, work = project_in(f"{name}-share"), copy_of_system(f"{name}-system")
    for step in STEPS[name]:
        status, output = in_copy(work, share, "tests/package/step", step)
        yield check(step, status == 0, output[-4000:])
        if status:
            return
    for folder in (share, work):
        shutil.rmtree(folder)


def installs():
    staged = fresh("staged")
    status, output = capture(["make", "-C", CHECKOUT, "install", f"DESTDIR={staged}"])
    yield check("make install", status == 0, output)
    status, output = capture([staged / "usr/bin/mlx5-rdma", "explain", "--json", "/dev/null"])
    yield check("the installed command runs", status == 0 and "[]" in output, output)
    capture(["make", "-C", CHECKOUT, "uninstall", f"DESTDIR={staged}"])
    left = [str(path) for path in staged.rglob("*") if not path.is_dir()]
    yield check("make uninstall", not left, "\n".join(left))

    capture([CHECKOUT / "packaging/install", staged])
    source = next(staged.glob("usr/src/*"))
    shutil.copy(CHECKOUT / "packaging/install", source / "packaging")
    status, output = capture([source / "packaging/install", staged])
    is_kept = (source / "Kbuild").exists() and "move this tree" in output
    yield check("a tree in DKMS's place is kept", status and is_kept, output)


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


def life_on_a_disk(share, package, stages):
    """The stages are those of tests/package/stage, each a boot."""
    disk = copy_of_system(f"{share.name}-disk")
    status, output = in_copy(disk, share, "tests/package/prepare-disk", *package)
    if status:
        raise RigError(f"preparing the disk failed:\n{output[-3000:]}")
    shutil.copytree(dkms_ccache(), disk / "tree/ccache", dirs_exist_ok=True)
    must("mke2fs -q -t ext4 -d /work/tree /work/disk.img 4G; rm -r /work/tree", disk)
    for stage in stages:
        outcome = boot_stage(disk, share, stage)
        yield outcome
        if outcome.verdict != "ok":
            return
    for folder in (share, disk):
        shutil.rmtree(folder)


def life_of_the_deb():
    share, package = project_in("life"), "/share/first.deb"
    if not add_first_release(share):
        why = f"git has no commit {FIRST_RELEASE} here, so the package replaces itself"
        yield Outcome("skip", "upgrade from the first release", why)
        package = "/share/new.deb"
    yield from life_on_a_disk(share, [package], ("upgrades", "enabled", "disabled", "purged"))


def life_of_a_clone():
    yield from life_on_a_disk(project_in("clone"), [], ("clones", "from_git", "unbuildable"))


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
    status, output = in_root(TOOLS, script, {"/work": work, "/kernel": kernels.source()})
    yield check("builds without a warning", status == 0 and header in output, output[-6000:])
    shutil.rmtree(work)


QUICK = [Group("package/install", installs)]
LONG = [
    Group("long/package-lintian", lintian, 0.5),
    *(Group(f"long/package-{name}", partial(steps_in_a_copy, name), 2) for name in STEPS),
    Group("long/package-life", life_of_the_deb, 29),
    Group("long/package-git", life_of_a_clone, 25),
    Group("long/readme-build", readme_builds, 1),
    *(Group(f"long/build-{n}", partial(cross_build, *how), 4.5) for n, how in TARGETS.items()),
]
