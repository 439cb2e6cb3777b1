"""Writes the models for the scenes beside it, with the faults that a client's files have.

tower.glb has 40 storeys in 5,000 nodes: instanced members that overlap, panes with no thickness,
and furniture. skin.obj is a bare skin with two setbacks and no floor.
"""

import json
import math
import struct
from pathlib import Path
from typing import Any

Vector = tuple[float, float, float]

STOREYS, STOREY, BAY, BAYS = 40, 3.4, 6.0, 4
HALF = BAY * BAYS / 2
COLOURS = {
    "Concrete": (0.55, 0.54, 0.52),
    "Cladding": (0.5, 0.3, 0.22),
    "Glass_Blue": (0.2, 0.38, 0.52),
    "Fabric": (0.6, 0.1, 0.1),
}
CORNERS = [(x, y, z) for z in (-0.5, 0.5) for y in (0.0, 1.0) for x in (-0.5, 0.5)]
SIDES = [(0, 2, 3, 1), (4, 5, 7, 6), (0, 4, 6, 2), (1, 3, 7, 5), (2, 6, 7, 3), (0, 1, 5, 4)]
BOX = [CORNERS[side[corner]] for side in SIDES for corner in (0, 1, 2, 0, 2, 3)]
PANE = [(x, y, 0.0) for x, y, _ in BOX[6:12]]


def member(name: str, material: str, at: Vector, size: Vector, side: int = 0) -> dict[str, Any]:
    """`at` is the middle of its underside, before it is turned to one of the four sides."""
    angle = side * math.pi / 2
    sine, cosine = round(math.sin(angle)), round(math.cos(angle))
    return {
        "name": name,
        "mesh": list(COLOURS).index(material),
        "translation": [cosine * at[0] + sine * at[2], at[1], cosine * at[2] - sine * at[0]],
        "rotation": [0, math.sin(angle / 2), 0, math.cos(angle / 2)],
        "scale": size,
    }


def storey(number: int) -> list[dict[str, Any]]:
    width = 0.45 + 0.02 * (STOREYS - number)
    lines = [(BAY * line - HALF) * 0.94 for line in range(BAYS + 1)]
    column = (width, STOREY - 0.1, width)
    members = [member("Slab", "Concrete", (0, STOREY - 0.3, 0), (2 * HALF, 0.3, 2 * HALF))]
    members += [member("Column", "Concrete", (x, 0, z), column) for x in lines for z in lines]
    for side in range(4):
        members.append(member("Core", "Concrete", (0, 0, 3), (6.3, STOREY, 0.3), side))
        for x in (2 * place - HALF + 1 for place in range(round(HALF))):
            members.append(member("Pane", "Glass_Blue", (x, 0.9, HALF - 0.05), (2, 2.3, 1), side))
        for x in (4 * place - HALF + 2 for place in range(round(HALF / 2))):
            members.append(member("Panel", "Cladding", (x, 0, HALF - 0.08), (4, 1, 0.16), side))
    for place in range(22):
        members.append(member("Chair", "Fabric", (place - 10.5, 0, 8), (0.5, 0.9, 0.5)))
    return members


def tower() -> bytes:
    nodes: list[dict[str, Any]] = []
    roots = []
    for number in range(STOREYS):
        first = len(nodes)
        for node in storey(number):
            nodes.append(node | {"name": f"{node['name']}.{len(nodes):04}"})
        roots.append(len(nodes))
        children = list(range(first, len(nodes)))
        level = [0, number * STOREY, 0]
        nodes.append({"name": f"Floor_{number:02}", "translation": level, "children": children})
    data = b"".join(struct.pack("<3f", *corner) for corner in BOX + PANE)
    accessors = [
        {"bufferView": 0, "byteOffset": offset, "componentType": 5126, "type": "VEC3"}
        | {"count": len(corners), "min": min(corners), "max": max(corners)}
        for offset, corners in [(0, BOX), (12 * len(BOX), PANE)]
    ]
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": roots}],
        "nodes": nodes,
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": int("Glass" in name)}, "material": index}]}
            for index, name in enumerate(COLOURS)
        ],
        "materials": [
            {"name": name, "pbrMetallicRoughness": {"baseColorFactor": [*colour, 1]}}
            for name, colour in COLOURS.items()
        ],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": len(data), "byteStride": 12}],
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def skin() -> str:
    profile = [(13, 0), (13, 64), (10, 64), (10, 102.4), (7, 102.4), (7, 128)]
    square = [(1, 1), (1, -1), (-1, -1), (-1, 1)]
    lines = [f"v {x * half} {y} {z * half}" for half, y in profile for x, z in square]
    for low in range(1, 4 * len(profile) - 3, 4):
        for side in range(4):
            a, b = low + side, low + (side + 1) % 4
            lines.append(f"f {a} {b} {b + 4} {a + 4}")
    return "\n".join([*lines, "f -4 -3 -2 -1", ""])


if __name__ == "__main__":
    Path(__file__).with_name("tower.glb").write_bytes(tower())
    Path(__file__).with_name("skin.obj").write_text(skin(), encoding="utf-8")
