"""Loads a torus of 100,000 and of 1,000,000 triangles from each format, and compares them.

Prints the median of five runs as JSON. Needs `pip install numpy bpy`, and Linux.
"""

import json
import sys
import tempfile
from operator import itemgetter
from pathlib import Path

from large_mesh import write_torus
from running import measure, parser, run

# Blender runs in a process of its own, since a child's peak memory starts from its parent's.
CONVERT = """
import os, sys, bpy
stem = sys.argv[1]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.wm.ply_import(filepath=stem + ".ply")
bpy.ops.object.shade_smooth()
for end in ["usda", "usdc", "usdz"]:
    bpy.ops.wm.usd_export(filepath=f"{stem}.{end}")
bpy.ops.wm.alembic_export(filepath=stem + ".abc", end=1, as_background_job=False)
bpy.ops.wm.obj_export(filepath=stem + ".obj")
bpy.ops.export_scene.fbx(filepath=stem + ".fbx")
bpy.ops.export_scene.gltf(filepath=stem + ".glb")
os._exit(0)
"""
FORMATS = ["usda", "usdc", "usdz", "abc", "fbx", "glb", "obj", "ply"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--blender", default=sys.executable, help="a Python that has bpy")
    options = arguments.parse_args()
    runs: dict[str, dict[str, dict[str, float]]] = {end: {} for end in FORMATS}
    with tempfile.TemporaryDirectory() as folder:
        for name, triangles in [("small", 100_000), ("large", 1_000_000)]:
            write_torus(Path(folder, f"{name}.ply"), triangles, holes=False)
            run(options.blender, "-c", CONVERT, Path(folder, name))
            for end, own in runs.items():
                command = [options.spalt, "info", Path(folder, f"{name}.{end}")]
                repeats = sorted((measure(*command) for _ in range(5)), key=itemgetter("seconds"))
                own[name] = repeats[2]
    for own in runs.values():
        own["ratio"] = {key: own["large"][key] / own["small"][key] for key in own["small"]}
    print(json.dumps(runs, indent=2))


if __name__ == "__main__":
    main()
