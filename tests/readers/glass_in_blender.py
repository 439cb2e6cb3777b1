"""Renders a pane with Cycles, cut and uncut. The pictures must match until it is hit.

python tests/readers/glass_in_blender.py SPALT PICTURE
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np

# The ball reaches the pane in frame 5. Without gravity, its path is the same at any step rate.
SCENE = """frames = 6
start_frame = 0
gravity = [0, 0, 0]
[camera]
position = [1.6, 1.2, 2.2]
look_at = [0, 0.75, 0]
[object.ball]
sphere = 0.1
material = "steel"
position = [0.2, 1.1, -3]
velocity = [0, 0, 15]
[object.pane]
box = [1.5, 1.5, 0.01]
material = "glass"
position = [0, 0.75, 0]
anchor = "ground"
"""
CUTS = ("shatter = true", "fracture = { pattern = 'glass', pieces = 200 }")


def spalt(*arguments: str) -> None:
    subprocess.run([PROGRAM, *arguments], check=True, capture_output=True)


def load(path: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    if path.endswith(".glb"):
        bpy.ops.import_scene.gltf(filepath=path)
    else:
        assert bpy.ops.import_scene.spalt(filepath=os.path.abspath(path)) == {"FINISHED"}
    scene = bpy.context.scene
    scene.camera = next(thing for thing in scene.objects if thing.type == "CAMERA")
    scene.world = bpy.data.worlds.new("grid")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    tree = scene.world.node_tree
    checks = tree.nodes.new("ShaderNodeTexChecker")
    tree.links.new(checks.outputs["Color"], tree.nodes["Background"].inputs["Color"])
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 16, False
    scene.render.resolution_x, scene.render.resolution_y = 480, 270


def picture(frame: int) -> np.ndarray:
    scene = bpy.context.scene
    scene.frame_set(frame)
    scene.render.filepath = PICTURE
    bpy.ops.render.render(write_still=True)
    return np.array(bpy.data.images.load(PICTURE).pixels)


def pictures(cut: str) -> dict[str, list[np.ndarray]]:
    Path("s.toml").write_text(SCENE + cut, encoding="utf-8")
    spalt("bake", "s.toml", "--no-sheet", "--backend", "cpu")
    found = {}
    for path, layout in (("a.glb", "nodes"), ("a.usdc", "transforms"), ("b.usdc", "rest")):
        spalt("export", "s.spalt", "-o", path, "--layout", layout)
        load(path)
        found[layout] = [picture(frame) for frame in (4, 6)]
    return found


def main() -> bool:
    spalt("addon", "-o", "spalt_import.py")
    sys.path.append(os.getcwd())
    __import__("spalt_import").register()
    uncut = pictures("")
    passed = True
    for cut in CUTS:
        for layout, own in pictures(cut).items():
            pairs = zip(own, uncut[layout], strict=True)
            before, after = (np.mean(abs(a - b) > 0.05) for a, b in pairs)
            print(f"{cut}, {layout}: {before:.3%} differs before the hit, and {after:.1%} after")
            passed = passed and bool(before < 1e-4 and after > 5e-3)
    return passed


PROGRAM, PICTURE = map(os.path.abspath, sys.argv[1:3])
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    status = 0 if main() else 1
# The module of Blender 4.5 can hang while Python shuts down.
sys.stdout.flush()
os._exit(status)
