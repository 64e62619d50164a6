# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A mock of the kernel and its tools, as far as mlx5-rdma sees them.

All state is in files, so it outlasts a killed command. The caller has changed its root.
"""

import errno
import json
import re
import shutil
from itertools import count
from pathlib import Path

OURS, STOCK = "mlx5_rdma", "mlx5_ib"
CORE = Path("/sys/bus/pci/drivers/mlx5_core")
DRIVERS = Path("/sys/bus/auxiliary/drivers")
MODULE = Path("/sys/module", OURS)
MANAGER = Path("/sys/kernel/config/rdma_cm")
LIMITS = Path("/sys/fs/cgroup/a job/rdma.max")
CONFIGURATION = Path("/etc/modprobe.d/mlx5-rdma.conf")
INITRAMFS = Path("/boot/initrd")
BOX = Path("/run/netns/box")
MOCK = Path("/mock")
DEFAULTS = {"moderation": "on", "auto": "off", "optional": "", "node_desc": "card"}
TOOLS = (
    *("modprobe", "modinfo", "rmmod", "dmesg", "rdma", "nsenter", "unshare"),
    "update-initramfs",
)


class Refused(Exception):
    """A tool fails with this message."""


def put(path, text=""):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def get(path):
    return Path(path).read_text() if Path(path).exists() else ""


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def log(line):
    with (MOCK / "log").open("a") as file:
        print(line, file=file)


def address_of(number):
    return f"0000:{1 + number // 8:02x}:00.{number % 8}"


def start(cards):
    for tool in TOOLS:
        put(f"/bin/{tool}")
        Path("/bin", tool).chmod(0o755)
    for path in (BOX, LIMITS, INITRAMFS, "/proc/self/ns/net", "/dev/null", "/tmp/out"):
        put(path)
    put(MOCK / "installed", "2.0 ABC")
    mounts = [
        "1 0 0:1 / /sys/fs/cgroup/a\\040job rw shared:1 - cgroup2 none rw",
        f"2 0 0:2 net:[7] {BOX} rw - nsfs nsfs rw",
    ]
    put("/proc/self/mountinfo", "\n".join(mounts))
    for number in range(cards):
        card = CORE / address_of(number)
        offered = card / f"mlx5_core.rdma.{number}"
        offered.mkdir(parents=True)
        link(MOCK / "offered" / offered.name, offered)
        link(card / f"net/eth{number}/device", card)
        link(Path(f"/sys/class/net/eth{number}"), card / f"net/eth{number}")
    if cards:
        load(STOCK)


def offered():
    return sorted(CORE.glob("*/mlx5_core.rdma.*"))


def owner(device):
    driver = device / "driver"
    return driver.readlink().stem if driver.exists() else None


def device_of(card):
    """One in the namespace is kept under hidden/."""
    return next((path for top in ("infiniband", "hidden") for path in card.glob(f"{top}/*")), None)


def accepts(card):
    listed = get(MODULE / "parameters/devices").split(",")
    return listed in ([""], ["all"]) or card.name in listed


def probe(device, driver):
    card = device.parent
    if (card / "broken").exists() or (driver == OURS and not accepts(card)):
        return False
    if driver == OURS and get(card / "unsupported"):
        log(f"{OURS}: leaving {card.name} to {STOCK}: {get(card / 'unsupported')}")
        return False
    link(device / "driver", DRIVERS / f"{driver}.rdma")
    link(DRIVERS / f"{driver}.rdma" / device.name, device)
    taken = {path.name for path in MANAGER.glob("*")}
    name = next(name for name in map("mlx5_{}".format, count()) if name not in taken)
    index = str(int(get(MOCK / "index") or 0) + 1)
    put(MOCK / "index", index)
    state = "1: DOWN" if driver == OURS and (card / "stays_down").exists() else "4: ACTIVE"
    files = {**DEFAULTS, "index": index, "ports/1/state": state, "ports/1/link_layer": "Ethernet"}
    for file, text in files.items():
        put(card / "infiniband" / name / file, text)
    put(card / f"infiniband_verbs/uverbs{device.suffix[1:]}/ibdev", name)
    put(MANAGER / name / "ports/1/default_roce_tos", "0")
    link(MANAGER / name / "card", card)
    log(f"{driver}: took {card.name} as {name}")
    return True


def set_limits(name, line):
    others = [other for other in get(LIMITS).splitlines() if other.split()[0] != name]
    put(LIMITS, "\n".join(others + ([line] if line else [])))


def unbind(device):
    gone = device_of(device.parent)
    set_limits(gone.name, "")
    for folder in (gone, MANAGER / gone.name, device.parent / "infiniband_verbs"):
        shutil.rmtree(folder)
    (device / "driver" / device.name).unlink()
    (device / "driver").unlink()


def loaded():
    return [line.split()[0] for line in get("/proc/modules").splitlines()]


def list_declined():
    """The real file is made as it is read."""
    if OURS in loaded() and get(MODULE / "version"):
        cards = (d.parent for d in offered() if owner(d) and get(d.parent / "unsupported"))
        lines = (f"{get(card / 'unsupported')}: {card.name}\n" for card in cards)
        put(DRIVERS / f"{OURS}.rdma/declined", "".join(lines))


def set_devices(text):
    if text.count(",") >= (256 if get(MODULE / "version") else 64):
        raise OSError(errno.EINVAL, "Invalid argument")
    put(MODULE / "parameters/devices", text)


def load(name, *options, configuration=CONFIGURATION):
    if name == STOCK and f"softdep {STOCK} pre: {OURS}" in get(configuration):
        load(OURS, configuration=configuration)
    if name in loaded():
        return
    put("/proc/modules", "\n".join([name, *loaded()]))
    put(f"/sys/module/{name}/initstate")
    link(DRIVERS / f"{name}.rdma/module", f"/sys/module/{name}")
    if name == OURS:
        for file, text in zip(("version", "srcversion"), get(MOCK / "installed").split()):
            put(MODULE / file, text)
        given = re.findall(r"devices=(\S+)", " ".join([get(configuration), *options]))
        set_devices(given[-1] if given else "")
    for device in offered():
        if not owner(device):
            probe(device, name)
    list_declined()


def rmmod(name):
    for device in offered():
        if owner(device) == name:
            unbind(device)
    put("/proc/modules", "\n".join(other for other in loaded() if other != name))
    for folder in (f"/sys/module/{name}", DRIVERS / f"{name}.rdma"):
        shutil.rmtree(folder)


def reboot():
    for name in loaded():
        rmmod(name)
    shutil.rmtree("/run/mlx5-rdma", ignore_errors=True)
    load(STOCK, configuration=INITRAMFS)


def modprobe(*words):
    if words[0] != "--dry-run":
        return load(*words)
    if (words[2] if "-S" in words else "") != get(MOCK / "only_kernel"):
        raise Refused("not found")
    return modinfo(words[-1]) and ""


def modinfo(name):
    if not (MOCK / "installed").exists():
        raise Refused("not found")
    fields = zip(("version", "srcversion"), get(MOCK / "installed").split())
    return f"filename: {name}.ko\n" + "".join(f"{key}:   {value}\n" for key, value in fields)


def update_initramfs(*_):
    if (MOCK / "boot_is_full").exists():
        raise Refused("No space left on device")
    put(INITRAMFS, get(CONFIGURATION))


def rename(device, name):
    if (MANAGER / name).exists():
        raise Refused("File exists")
    (MANAGER / device.name).rename(MANAGER / name)
    put(LIMITS, re.sub(rf"(?m)^{device.name} ", f"{name} ", get(LIMITS)))
    put(next(device.parent.parent.glob("infiniband_verbs/*/ibdev")), name)
    device.rename(device.with_name(name))


def set_namespace(device, alias):
    top = "hidden" if (BOX.parent / alias).resolve() == BOX else "infiniband"
    put(MANAGER / device.name / "ports/1/default_roce_tos", "0")
    (device.parent.parent / top).mkdir(exist_ok=True)
    device.rename(device.parent.parent / top / device.name)


def set_optional(device, names):
    if get(device.parent.parent / "mlx5_core.rdma.0/driver/module/parameters/devices"):
        raise Refused("Operation not supported")
    put(device / "optional", names)


RDMA = {
    r"dev show (\S+)": lambda d: f"{get(d / 'index')}: adaptive-moderation {get(d / 'moderation')}",
    r"dev set (\S+) name (.*)": rename,
    r"dev set (\S+) netns (.*)": set_namespace,
    r"dev set (\S+) adaptive-moderation (.*)": lambda d, text: put(d / "moderation", text),
    r"statistic qp mode link (\S+)/1": lambda d: f"mode qp auto {get(d / 'auto')} ",
    r"statistic qp set link (\S+)/1 auto (.*)": lambda d, text: put(d / "auto", text),
    r"statistic mode link (\S+)/1": lambda d: f"optional-counters {get(d / 'optional')}",
    r"statistic set link (\S+)/1 optional-counters (.*)": set_optional,
}


def rdma(*words, top="infiniband"):
    if words[0] == "-j":
        users = CORE.glob(f"*/{top}/*/user") if words[-1] == "qp" else ()
        return json.dumps([{"ifname": user.parent.name, "comm": get(user)} for user in users])
    line = " ".join(words[words.index("--") + 1 :])
    found, action = next((m, RDMA[like]) for like in RDMA if (m := re.fullmatch(like, line)))
    device = (MANAGER / found[1] / "card").resolve() / top / found[1]
    if not device.exists():
        raise Refused("Wrong device name")
    return action(device, *found.groups()[1:])


def nsenter(_, program, *words):
    if program.endswith("rdma"):
        return rdma(*words, top="hidden")
    script, _, path, *rest = words[3:]
    if "for path" in script:
        return "\n".join(map(str, CORE.glob("*/hidden/*"))).replace("hidden", "infiniband")
    path = path.replace("/infiniband/", "/hidden/")
    return put(path, *rest) if rest else get(path)


def run(program, *words):
    actions = {"dmesg": lambda: get(MOCK / "log"), "update-initramfs": update_initramfs}
    return (actions.get(program) or globals()[program])(*words) or ""


def write(path, text):
    device = (MOCK / "offered" / text[:30]).resolve()
    if path.name == "unbind":
        unbind(device)
    elif path.name == "bind":
        if not path.parent.exists():
            raise OSError(errno.ENOENT, "No such file or directory")
        if not probe(device, path.parent.stem):
            raise OSError(errno.ENODEV, "No such device")
        if get(device.parent / "unsupported"):
            list_declined()
    elif path.name == "devices":
        set_devices(text)
    elif path == LIMITS:
        set_limits(text.split()[0], text)
    else:
        path.write_text(text)
