"""Imports a shot into Blender with the add-on, checks its positions, and renders it with Cycles.

python tests/readers/in_blender.py SPALT CACHE PICTURE
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils.kdtree import KDTree


def spalt(*arguments: object) -> str:
    command = [sys.argv[1], *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_positions(frame: int, folder: Path) -> None:
    options = ("--frame", frame, "--up", "z", "--without", "bars")
    spalt("export", sys.argv[2], "-o", folder / "frame.obj", *options)
    lines = (folder / "frame.obj").read_text(encoding="utf-8").splitlines()
    cached = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)
    bpy.context.scene.frame_set(bpy.context.scene.frame_start + frame)
    graph = bpy.context.evaluated_depsgraph_get()
    meshes = [thing.evaluated_get(graph) for thing in bpy.data.objects if thing.type == "MESH"]
    tree = KDTree(sum(len(mesh.data.vertices) for mesh in meshes))
    for mesh in meshes:
        for vertex in mesh.data.vertices:
            tree.insert(mesh.matrix_world @ vertex.co, 0)
    tree.balance()
    worst = max(tree.find(point)[2] for point in cached[::5])
    print(f"frame {frame}: within {worst:.1e} m of the cache")
    assert worst < 1e-4


def nodes_of(owner: bpy.types.ID) -> bpy.types.Nodes:
    # Before Blender 5.0, a new material or world has no nodes.
    if owner.node_tree is None:
        owner.use_nodes = True
    return owner.node_tree.nodes


def render(frame: int, path: str) -> None:
    scene = bpy.context.scene
    scene.frame_set(scene.frame_start + frame)
    assert any(
        thing.is_instance for thing in bpy.context.evaluated_depsgraph_get().object_instances
    )
    bpy.ops.mesh.primitive_plane_add(size=2000, location=(0, 0, -0.01))
    bpy.context.object.data.materials.append(bpy.data.materials.new("floor"))
    surface = nodes_of(bpy.context.object.active_material)["Principled BSDF"]
    surface.inputs["Base Color"].default_value = (0.15, 0.15, 0.16, 1)
    bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0, -0.7))
    bpy.context.object.data.energy = 3
    scene.world = bpy.data.worlds.new("sky")
    nodes_of(scene.world)["Background"].inputs["Color"].default_value = (0.35, 0.45, 0.6, 1)
    scene.render.engine, scene.cycles.samples = "CYCLES", 8
    scene.render.resolution_x, scene.render.resolution_y = 960, 540
    scene.render.filepath = path
    bpy.ops.render.render(write_still=True)


def main() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        spalt("addon", "-o", folder / "spalt_import.py")
        sys.path.append(name)
        __import__("spalt_import").register()
        spalt("export", sys.argv[2], "-o", folder / "shot.usdc", "--clip-frames", 50)
        assert bpy.ops.import_scene.spalt(filepath=str(folder / "shot.usdc")) == {"FINISHED"}
        assert len(bpy.data.objects["rest"].material_slots) > 1
        assert all(bpy.data.materials[name].users for name in ("chips", "dust"))
        dust = next(node for node in nodes_of(bpy.data.materials["dust"]) if "BSDF" in node.type)
        assert dust.inputs["Transmission Weight"].default_value == 0
        assert dust.inputs["Alpha"].default_value < 1
        last = json.loads(spalt("info", sys.argv[2], "--json"))["frames"]
        for frame in (0, last // 3, last):
            check_positions(frame, folder)
        render(last * 2 // 5, str(Path(sys.argv[3]).resolve()))


main()
# The module of Blender 4.5 can hang while Python shuts down.
sys.stdout.flush()
os._exit(0)
