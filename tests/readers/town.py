"""Reads what `spalt damage` wrote with GDAL, and casts rays through its models where its maps say.

The argument is the folder. A second one checks only every so many structures.
"""

import json
import math
import struct
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely


def colliders(path: Path) -> Iterator[np.ndarray]:
    """Each as its triangles."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    gltf = json.loads(data[20 : 20 + length])

    def values(index: int, kind: str) -> np.ndarray:
        accessor = gltf["accessors"][index]
        start = (
            28
            + length
            + gltf["bufferViews"][accessor["bufferView"]]["byteOffset"]
            + accessor["byteOffset"]
        )
        count = accessor["count"] * (3 if accessor["type"] == "VEC3" else 1)
        return np.frombuffer(data, kind, count, start).reshape(-1, 3)

    for node in gltf.get("nodes", []):
        if node["name"].startswith("collision"):
            (primitive,) = gltf["meshes"][node["mesh"]]["primitives"]
            points = (
                values(primitive["attributes"]["POSITION"], "<f4").astype(float)
                + node["translation"]
            )
            triangles = values(primitive["indices"], "<u4")
            sides = {
                (a, b) for t in triangles.tolist() for a, b in zip(t, t[1:] + t[:1], strict=True)
            }
            assert len(sides) == triangles.size and all((b, a) in sides for a, b in sides), path
            yield points[triangles]


class Scene:
    def __init__(self, path: Path) -> None:
        self.hulls = list(colliders(path))
        self.low = np.array([hull.min((0, 1)) for hull in self.hulls]).reshape(-1, 3)
        self.high = np.array([hull.max((0, 1)) for hull in self.hulls]).reshape(-1, 3)

    def hits(self, start: np.ndarray, end: np.ndarray) -> bool:
        near = (self.low <= np.maximum(start, end)).all(1) & (
            self.high >= np.minimum(start, end)
        ).all(1)
        for index in np.flatnonzero(near):
            hull = self.hulls[index]
            normals = np.cross(hull[:, 1] - hull[:, 0], hull[:, 2] - hull[:, 0])
            a, b = (((point - hull[:, 0]) * normals).sum(1) for point in (start, end))
            with np.errstate(all="ignore"):
                shares = a / (a - b)
            if not ((a > 0) & (b > 0)).any() and shares[a > 0].max(initial=0) <= shares[b > 0].min(
                initial=1
            ):
                return True
        return False


def own_coordinates(manifest: dict, structure: dict, points: np.ndarray) -> np.ndarray:
    """From the map's to the model's X and Z."""
    east, north = (points - manifest["origin"]).T
    if manifest["crs"] == "EPSG:4326":
        flat = 6.69437999014e-3
        longitude, latitude = np.radians(points).T
        first, level = np.radians(manifest["origin"])
        radius, home = (
            6378137 / np.sqrt(1 - flat * np.sin(angle) ** 2) for angle in (latitude, level)
        )
        east = radius * np.cos(latitude) * np.sin(longitude - first)
        out = radius * np.cos(latitude) * np.cos(longitude - first) - home * np.cos(level)
        north = (1 - flat) * (radius * np.sin(latitude) - home * np.sin(level)) * np.cos(
            level
        ) - out * np.sin(level)
    x, z = east - structure["position"][0], -north - structure["position"][2]
    cos, sin = (turn(math.radians(structure["heading"])) for turn in (math.cos, math.sin))
    return np.stack([cos * x + sin * z, cos * z - sin * x], 1)


def check_state(folder: Path, manifest: dict, structure: dict, state: dict, seen: Counter) -> None:
    meta, _, figures, columns = pyogrio.raw.read(folder / state["map"])
    scene = Scene(folder / state["model"])
    for figure, *row in zip(shapely.from_wkb(figures), *columns, strict=True):
        mark = dict(zip(meta["fields"], row, strict=True))
        assert shapely.is_valid(figure), (state["map"], mark, shapely.is_valid_reason(figure))
        if mark["kind"] == "structure":
            assert (
                mark["damage"] == state["damage"] and shapely.get_parts(figure)[0].exterior.is_ccw
            )
        is_way = mark["kind"] == "opening" and mark["type"] in ("door", "breach")
        if is_way or (mark["kind"] == "wall" and mark["condition"] == "intact"):
            a, b = own_coordinates(manifest, structure, shapely.get_coordinates(figure))
            middle = np.insert((a + b) / 2, 1, (mark["bottom"] + mark["top"]) / 2)
            across = np.array([a[1] - b[1], 0, b[0] - a[0]]) / np.linalg.norm(b - a) * 0.5
            assert scene.hits(middle - across, middle + across) != is_way, (state["map"], mark)
            seen[mark["type"] if is_way else "wall"] += 1


def main(folder: str, step: str = "1") -> None:
    manifest, seen = json.loads((Path(folder) / "manifest.json").read_text()), Counter()
    for structure in manifest["structures"][:: int(step)]:
        for state in structure["states"]:
            check_state(Path(folder), manifest, structure, state, seen)
    print(json.dumps(seen))


main(*sys.argv[1:])
