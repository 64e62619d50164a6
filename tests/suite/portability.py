# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What keeps the driver building on the kernels that Debian does not carry."""

import re
import shutil
from collections import defaultdict

from rig import build, kernels, root
from rig.cache import CHECKOUT, RigError

from .outcome import Group, capture, check
from .packages import fresh

FLOOR = "6.1"
IMPORTS = CHECKOUT / "tests/suite/imports.list"
IMPORTS_HEADING = f"""\
# The kernel symbols that the modules use on Linux {FLOOR}. `make imports` rewrites this file.
# A new one must be exported by {FLOOR}.0 itself, since RHEL and Ubuntu may lack a later backport.
"""
PROBES = CHECKOUT / "drivers/infiniband/hw/mlx5_rdma/compat/probes"
# What a RHEL kernel has in place of the floor's own form.
OLDER_FORMS = {
    "rdma/ib_verbs.h": ("mmap_entry_insert_exact", "absent"),
    "linux/shrinker.h": (r"__printf\(2, 3\) (register_shrinker\([^,]*),[^)]*", r"\1"),
}
COPY = " ".join(["cp -r Makefile", *build.DRIVER_SOURCES, "/work; cd /work"])


def imports_of(folder):
    command = ["nm", "-uj", "/work/mlx5_rdma.ko", "/work/mlx5_rdma_files.ko"]
    status, output = capture(root.command(command, {"/work": folder}))
    if status:
        raise RigError(output)
    # The compiler's thunks come and go with its choice of registers.
    return set(re.findall(r"^(?!__x86_)\w+$", output, re.MULTILINE))


def write_imports():
    with build.driver(kernels.get(FLOOR)) as folder:
        IMPORTS.write_text(IMPORTS_HEADING + "\n".join(sorted(imports_of(folder))) + "\n")


def imports_are_listed(folder):
    new = sorted(imports_of(folder) - set(IMPORTS.read_text().splitlines()))
    advice = f"check that Linux {FLOOR}.0 exports each, and then run `make imports`"
    return check("no new import", not new, f"the driver now uses {', '.join(new)}; {advice}")


def probe_results(folder):
    return {(path.stem, path.read_text().split()[-1]) for path in folder.glob("generated/*.h")}


def every_form_is_compiled(oldest):
    results = probe_results(oldest)
    for name in kernels.STOCK:
        with build.driver(kernels.get(name)) as folder:
            results |= probe_results(folder)
    seen = defaultdict(set)
    for probe, value in results:
        seen[probe].add(value)
    # Below the floor there is nothing to compile.
    probes = sorted(path.stem for path in PROBES.glob("*.c") if path.stem != "floor")
    lopsided = [f"{probe}: only {seen[probe]}" for probe in probes if seen[probe] != {"0", "1"}]
    return check("each probe comes out both ways", probes and not lopsided, "\n".join(lopsided))


def with_older_forms(headers, work):
    """Yield the mounts of the altered headers."""
    for name, (pattern, replacement) in OLDER_FORMS.items():
        original = next(headers.glob(f"usr/src/*/include/{name}"))
        text, count = re.subn(pattern, replacement, original.read_text())
        if not count:
            raise RigError(f"{name} lacks {pattern}")
        (work / original.name).write_text(text)
        yield f"/kernel/{original.relative_to(headers)}", work / original.name


def oldest_build():
    """With the compiler of RHEL 9 and Ubuntu 22.04, which cannot clear the stack."""
    headers, work = kernels.oldest_headers(FLOOR), fresh("oldest")
    mounts = {"/kernel": headers, **dict(with_older_forms(headers, work))}
    flags = "CC='ccache /kernel/usr/bin/gcc-11' CONFIG_INIT_STACK_ALL_ZERO= KCFLAGS='-g0 -Werror'"
    make = f"make -sj$(nproc) KDIR=/kernel/build W=1 CONFIG_DEBUG_INFO_BTF_MODULES= {flags}"
    build.run("building with gcc-11", f"{COPY}; {make}", work, mounts)
    compilers = set(re.findall(rb"GCC: \(.*?\) (\d+)", (work / "mlx5_rdma.ko").read_bytes()))
    yield check("gcc-11 builds it", compilers == {b"11"}, f"the compilers were {compilers}")
    yield every_form_is_compiled(work)
    shutil.rmtree(work)


def below_the_floor():
    mounts = {"/kernel": kernels.oldest_headers("5.10"), "/work": fresh("too-old")}
    script = f"{COPY}; make -skj$(nproc) KDIR=/kernel/build CC=gcc"
    status, output = capture(root.command(["sh", "-ec", script], mounts))
    said = "\n".join(line for line in output.splitlines() if not line.startswith("make"))
    wanted = rf"mlx5_rdma needs Linux {FLOOR}, RHEL 9\.2 or later, and 5\.10\.\S+ is older"
    yield check("one line names the floor", status and re.fullmatch(wanted, said), output)
    shutil.rmtree(mounts["/work"])


LONG = [
    Group("long/kernel-oldest", oldest_build, 2),
    Group("long/kernel-too-old", below_the_floor, 0.2),
]
