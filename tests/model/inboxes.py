# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Write C tables of each command's length and reserved bits, from the kernel's mlx5_ifc.h.

usage: inboxes.py MLX5_IFC_H OUTPUT_FOLDER
"""

import math
import re
import sys
from functools import cache
from pathlib import Path

MEMBER = re.compile(r"(?:u8|(?:struct|union) mlx5_ifc_(\w+?)(?:_bits)?) (\w+) ?((?:\[\w*\])*)")
UID = range(0x10, 0x20)
Runs = list[tuple[int, int]]


class Layouts:
    def __init__(self, header: Path) -> None:
        text = header.with_name("mlx5_ifc_fpga.h").read_text() + header.read_text()
        text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
        # A structure of one member is that member, which spares lay_out() a nesting.
        text = re.sub(r"struct \{\s*([^;{]*;)\s*\};", r"\1", text)
        found = re.findall(
            r"^(struct|union)\s+mlx5_ifc_(\w+?)(?:_bits)? \{(.*?)^\}", text, re.M | re.S
        )
        self.bodies = {name: (kind, " ".join(body.split())) for kind, name, body in found}
        self.bodies["general_object_in"] = self.bodies["general_obj_in_cmd_hdr"]
        self.measure = cache(self._measure)

    def _measure(self, name: str) -> tuple[int, Runs]:
        """Return a layout's size and its reserved runs, in bits."""
        kind, body = self.bodies[name]
        return self.lay_out(kind, body)

    def lay_out(self, kind: str, body: str) -> tuple[int, Runs]:
        size = 0
        runs: Runs = []
        for nested, inner, line in re.findall(r"(union|struct) \{(.*?)\} ?\w*;|([^;{]+);", body):
            bits, own = self.lay_out(nested, inner) if nested else self.member(line.strip())
            if kind == "union":
                # Which member applies depends on other fields, so none is checked.
                size = max(size, bits)
            else:
                runs += [(size + at, length) for at, length in own]
                size += bits
        return size, runs

    def member(self, line: str) -> tuple[int, Runs]:
        if line.startswith("DECLARE_FLEX_ARRAY"):
            return 0, []
        match = MEMBER.fullmatch(line)
        if not match:
            raise ValueError(line)
        layout, name, shape = match.groups()
        sizes = re.findall(r"\[(\w*)\]", shape)
        count = math.prod(int(size or "0", 16 if "x" in size else 10) for size in sizes)
        if not layout:
            return count, [(0, count)] if name.startswith("reserved") else []
        bits, runs = self.measure(layout)
        return bits * count, [(n * bits + at, size) for n in range(count) for at, size in runs]


def main(header: Path, folder: Path) -> None:
    layouts = Layouts(header)
    sources = "".join(path.read_text() for path in Path(__file__).parent.glob("firmware/*.c"))
    names = sorted(
        {f"{name}_in" for name in re.findall(r"(?:COMMAND|RUNNING|\bON)\(\w+, (\w+)", sources)}
    )
    code = ['#include "firmware/firmware.h"']
    for name in names:
        bits, runs = layouts.measure(name)
        # Every command has a uid, though the header names it only where the kernel sets one.
        runs = [(UID.stop, at + size - UID.stop) if at in UID else (at, size) for at, size in runs]
        fields = "".join(f"{{ {at}, {size} }}, " for at, size in runs if size)
        code += [
            f'_Static_assert(BYTES({name}) == {bits // 8}, "{name} was misread");',
            f"static const struct field reserved_{name}[] = {{ {fields}{{}} }};",
            f"const struct inbox inbox_{name} = {{ {bits // 8}, reserved_{name} }};",
        ]
    (folder / "inboxes.c").write_text("\n".join(code) + "\n")
    (folder / "inboxes.h").write_text(
        "".join(f"extern const struct inbox inbox_{name};\n" for name in names)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
