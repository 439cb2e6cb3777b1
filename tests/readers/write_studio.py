"""Writes one scene from Blender as FBX, USD, Alembic and glTF, with what Blender makes of it.

python tests/readers/write_studio.py tests/data/studio
"""

import json
import math
import sys
from pathlib import Path

import bpy

FRAMES = 24


def add_wall(folder: Path) -> None:
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 1.2, 1))
    wall = bpy.context.object
    wall.name, wall.scale = "Wall", (3, 0.12, 2)
    second = wall.data.uv_layers.new(name="lightmap")
    for corner in second.data:
        corner.uv *= 0.5
    image = bpy.data.images.new("bricks", 4, 4)
    texels = [(0.7, 0.25, 0.15, 1) if (i + i // 4) % 2 else (0.8, 0.8, 0.7, 1) for i in range(16)]
    image.pixels = [value for texel in texels for value in texel]
    image.filepath_raw = str(folder / "textures" / "bricks.png")
    image.save()
    material = bpy.data.materials.new("Brickwork")
    material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = image
    links.new(texture.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    wall.data.materials.append(material)


def add_character() -> None:
    """A limb that swells, and swings its upper half through the wall."""
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    rig.name = "Rig"
    bpy.ops.object.mode_set(mode="EDIT")
    lower = rig.data.edit_bones[0]
    upper = rig.data.edit_bones.new("upper")
    lower.name, upper.parent = "lower", lower
    upper.head, upper.tail = lower.tail, (0, 0, 2.6)
    bpy.ops.object.mode_set(mode="OBJECT")

    around = [(math.cos(math.tau * side / 6), math.sin(math.tau * side / 6)) for side in range(6)]
    heights = [0.1, 0.7, 1.0, 1.3, 2.6]
    points = [(0.2 * x, 0.2 * y, z) for z in heights for x, y in around]
    faces = [tuple(range(5, -1, -1)), tuple(range(24, 30))]
    for a, b in ((6 * ring + i, 6 * ring + (i + 1) % 6) for ring in range(4) for i in range(6)):
        faces += [(a, b, b + 6), (a, b + 6, a + 6)]
    mesh = bpy.data.meshes.new("BodyShape")
    mesh.from_pydata(points, [], faces)
    body = bpy.data.objects.new("Body", mesh)
    bpy.context.collection.objects.link(body)
    body.parent = rig
    groups = [body.vertex_groups.new(name=name) for name in ("lower", "upper")]
    for index, point in enumerate(points):
        share = min(max((point[2] - 0.7) / 0.6, 0), 1)
        groups[0].add([index], 1 - share, "REPLACE")
        groups[1].add([index], share, "REPLACE")
    body.modifiers.new("skin", "ARMATURE").object = rig
    body.shape_key_add(name="Basis")
    swell = body.shape_key_add(name="swell")
    for point in swell.data[24:]:
        point.co.xy *= 1.5

    bone = rig.pose.bones["upper"]
    bone.rotation_mode = "XYZ"
    for frame, share in [(0, 0), (FRAMES // 2, 1)]:
        bone.rotation_euler.x, swell.value = -1.5 * share, share
        bone.keyframe_insert("rotation_euler", frame=frame)
        swell.keyframe_insert("value", frame=frame)


def add_camera() -> None:
    bpy.ops.object.camera_add(rotation=(math.radians(85), 0, math.radians(60)))
    camera = bpy.context.scene.camera = bpy.context.object
    camera.name, camera.data.sensor_height = "Shot", 36 / 2.39
    for frame, x, lens in [(0, 7, 24), (FRAMES, 8, 35)]:
        camera.location, camera.data.lens = (x, -3.5, 1.8), lens
        camera.keyframe_insert("location", frame=frame)
        camera.data.keyframe_insert("lens", frame=frame)


def evaluated(frame: int) -> dict[str, object]:
    """With Y up."""
    scene = bpy.context.scene
    scene.frame_set(frame)
    body = scene.objects["Body"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    eye = scene.camera.matrix_world
    places = [eye.translation, -eye.col[2].xyz, *(v.co for v in body.data.vertices)]
    position, sight, *points = ([round(n, 5) for n in (x, z, -y)] for x, y, z in places)
    lens = round(scene.camera.data.lens, 4)
    return {"frame": frame, "eye": position, "sight": sight, "lens": lens, "points": points}


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 0, FRAMES
    scene.render.resolution_x, scene.render.resolution_y = 2390, 1000
    add_wall(folder)
    add_character()
    add_camera()
    (folder / "expected.json").write_text(json.dumps([evaluated(f) for f in (0, 7, FRAMES)]))
    scene.frame_set(0)

    def path(extension: str) -> str:
        return str(folder / f"shot.{extension}")

    bpy.ops.export_scene.fbx(
        filepath=path("fbx"),
        path_mode="STRIP",
        bake_anim_use_nla_strips=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
    )
    bpy.ops.wm.usd_export(
        filepath=path("usdc"), export_animation=True, export_textures_mode="PRESERVE"
    )
    bpy.ops.wm.alembic_export(filepath=path("abc"), face_sets=True, as_background_job=False)
    bpy.ops.export_scene.gltf(
        filepath=path("glb"),
        export_cameras=True,
        export_animation_mode="SCENE",
        export_pointer_animation=True,
    )


main()
