"""Imports a shot that spalt exported as USD: File > Import > spalt Shot.

Blender's own importer reads the file. This adds the geometry nodes that put each piece of the rest
mesh on its moving point, hide each crack until it opens, and put a mesh on each particle.
"""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy_extras.io_utils import ImportHelper

bl_info = {
    "name": "spalt",
    "description": "Imports shots from the spalt fracture simulator",
    "version": (1, 0, 0),
    "blender": (4, 4, 0),
    "location": "File > Import > spalt Shot",
    "category": "Import-Export",
}

# The custom property that says what an object is for.
ROLE = "spalt_role"
# The subdivisions and scale of the icosphere that stands for each kind of debris.
GRAINS = {
    "chips": (1, (1.0, 0.7, 0.85)),
    "shards": (1, (1.1, 0.08, 0.6)),
    "dust": (2, (1.0, 1.0, 1.0)),
}

# Blender's types are made as it runs, so a checker cannot know them.
Socket = Any
Thing = Any


class Graph:
    """A group of geometry nodes, as the last modifier of an object."""

    def __init__(self, name: str, owner: Thing) -> None:
        self.tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket(
                "Geometry", in_out=side, socket_type="NodeSocketGeometry"
            )
        self.geometry = self.add("NodeGroupInput")[0]
        self.owner = owner

    def add(self, kind: str, *inputs: object, **settings: object) -> Socket:
        """Returns the node's outputs. Each input is a socket, a value, or None to leave it."""
        node = self.tree.nodes.new(kind)
        node.location = (200 * (len(self.tree.nodes) % 6), -260 * (len(self.tree.nodes) // 6))
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, given in zip((s for s in node.inputs if s.enabled), inputs, strict=False):
            if isinstance(given, bpy.types.NodeSocket):
                self.tree.links.new(given, socket)
            elif given is not None:
                socket.default_value = given
        return [socket for socket in node.outputs if socket.enabled]

    def attribute(self, name: str, kind: str) -> Socket:
        return self.add("GeometryNodeInputNamedAttribute", name, data_type=kind)[0]

    def finish(self, geometry: Socket) -> None:
        self.add("NodeGroupOutput", geometry)
        self.owner.modifiers.new(self.tree.name, "NODES").node_group = self.tree


def move_pieces(rest: Thing, points: Thing) -> None:
    graph = Graph("spalt pieces", rest)
    # There are far fewer pieces than vertices, so each piece's matrix is worked out once.
    size = graph.attribute("present", "FLOAT")
    turn = graph.attribute("orient", "QUATERNION")
    pivot = graph.add("FunctionNodeRotateVector", graph.attribute("pivot", "FLOAT_VECTOR"), turn)[0]
    pivot = graph.add("ShaderNodeVectorMath", pivot, size, operation="SCALE")[0]
    position = graph.add("GeometryNodeInputPosition")[0]
    shift = graph.add("ShaderNodeVectorMath", position, pivot, operation="SUBTRACT")[0]
    matrix = graph.add("FunctionNodeCombineTransform", shift, turn, size)[0]
    source = graph.add("GeometryNodeObjectInfo", points)[-1]
    piece = graph.attribute("piece", "INT")
    own = graph.add("GeometryNodeSampleIndex", source, matrix, piece, data_type="FLOAT4X4")[0]
    moved = graph.add("FunctionNodeTransformPoint", position, own)[0]
    placed = graph.add("GeometryNodeSetPosition", graph.geometry, None, moved)[0]
    graph.finish(hide_cracks(graph, placed) if "crack_frame" in rest.data.attributes else placed)


def hide_cracks(graph: Graph, geometry: Socket) -> Socket:
    # Rounding gives a frame the same faces throughout its shutter.
    frame = graph.add("GeometryNodeInputSceneTime")[1]
    frame = graph.add("ShaderNodeMath", frame, operation="ROUND")[0]
    opens = graph.attribute("crack_frame", "FLOAT")
    closed = graph.add("ShaderNodeMath", opens, frame, operation="GREATER_THAN")[0]
    # The vertices stay, because motion blur needs their number to.
    delete = "GeometryNodeDeleteGeometry"
    return graph.add(delete, geometry, closed, domain="FACE", mode="ONLY_FACE")[0]


def material_of(thing: Thing, materials: Iterable[Thing]) -> Thing:
    # Blender adds .001 to a name that is taken.
    name = thing.data.get("spalt_material")
    return next((own for own in materials if own.name.split(".")[0] == name), None)


def surface_of(material: Thing) -> Thing:
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def shade_bars(bars: Thing, materials: Iterable[Thing]) -> None:
    graph = Graph("spalt bars", bars)
    material = material_of(bars, materials)
    graph.finish(graph.add("GeometryNodeSetMaterial", graph.geometry, None, material)[0])


def make_glass(material: Thing) -> None:
    """Older Blenders import opacity as alpha, which neither refracts nor reflects."""
    inputs = surface_of(material).inputs
    inputs["Transmission Weight"].default_value += 1 - inputs["Alpha"].default_value
    inputs["Alpha"].default_value = 1


def instance_grains(points: Thing, role: str, materials: Iterable[Thing]) -> None:
    divisions, squash = GRAINS[role]
    graph = Graph(f"spalt {role}", points)
    grain = graph.add("GeometryNodeMeshIcoSphere", 1.0, divisions)[0]
    material = material_of(points, materials)
    grain = graph.add("GeometryNodeSetMaterial", grain, None, material)[0]
    if role == "dust" and material:
        soften(material)
        # Every other ray through hundreds of puffs would make a render many times slower.
        points.visible_shadow = points.visible_diffuse = points.visible_glossy = False
        grain = graph.add("GeometryNodeSetShadeSmooth", grain)[0]
    radius = graph.add("GeometryNodeInputRadius")[0]
    size = graph.add("ShaderNodeVectorMath", squash, radius, operation="SCALE")[0]
    turn = graph.attribute("orient", "QUATERNION")
    inputs = (graph.geometry, None, grain, None, None, turn, size)
    graph.finish(graph.add("GeometryNodeInstanceOnPoints", *inputs)[0])


def soften(material: Thing) -> None:
    """A puff of dust fades toward its outline, and with its age."""
    nodes, links = material.node_tree.nodes, material.node_tree.links
    surface = surface_of(material)
    age = nodes.new("ShaderNodeAttribute")
    age.attribute_type, age.attribute_name = "INSTANCER", "age"

    def compute(operation: str, *inputs: object) -> Socket:
        node = nodes.new("ShaderNodeMath")
        node.operation = operation
        for socket, given in zip(node.inputs, inputs, strict=False):
            if isinstance(given, float):
                socket.default_value = given
            else:
                links.new(given, socket)
        return node.outputs[0]

    middle = compute("SUBTRACT", 1.0, nodes.new("ShaderNodeLayerWeight").outputs["Facing"])
    left = compute(
        "MULTIPLY", compute("POWER", middle, 4.0), compute("SUBTRACT", 1.0, age.outputs["Fac"])
    )
    alpha, transmission = surface.inputs["Alpha"], surface.inputs["Transmission Weight"]
    # Newer Blenders import opacity as transmission, which would make dust look like glass.
    alpha.default_value *= 1 - transmission.default_value
    transmission.default_value = 0
    # A ray passes through two sides of each puff.
    links.new(compute("MULTIPLY", left, alpha.default_value / 2), alpha)
    surface.inputs["Specular IOR Level"].default_value = 0


def rig(objects: Iterable[Thing], materials: list[Thing]) -> None:
    by_role: dict[str, list[Thing]] = {}
    for thing in objects:
        role = thing.get(ROLE) or (thing.data and thing.data.get(ROLE))
        by_role.setdefault(str(role), []).append(thing)
    for points in by_role.get("pieces", []):
        points.hide_render = True
        points.hide_set(True)
        for rest in by_role.get("rest", []):
            # The mesh cache modifier would be read again in every frame.
            rest.modifiers.clear()
            move_pieces(rest, points)
    for bars in by_role.get("bars", []):
        shade_bars(bars, materials)
    for material in materials:
        if material.get(ROLE) == "glass":
            make_glass(material)
    for role in GRAINS:
        for points in by_role.get(role, []):
            instance_grains(points, role, materials)


def match_scene(scene: Thing, path: str, objects: Iterable[Thing]) -> None:
    bpy.utils.expose_bundled_modules()
    from pxr import Sdf

    rate = Sdf.Layer.OpenAsAnonymous(path, metadataOnly=True).framesPerSecond
    scene.render.fps = max(round(rate), 1)
    scene.render.fps_base = scene.render.fps / rate
    scene.camera = next((thing for thing in objects if thing.type == "CAMERA"), scene.camera)
    # Each puff of dust is two surfaces that a ray must get through.
    if hasattr(scene, "cycles"):
        scene.cycles.transparent_max_bounces = max(scene.cycles.transparent_max_bounces, 256)
    scene.frame_set(scene.frame_start)


class ImportShot(bpy.types.Operator, ImportHelper):
    """Import a shot that spalt exported as USD"""

    bl_idname = "import_scene.spalt"
    bl_label = "Import spalt Shot"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    def execute(self, context: Thing) -> set[str]:
        before = {*bpy.data.objects, *bpy.data.materials}
        # The option that imports custom properties was renamed in Blender 5.0.
        mode = "property_import_mode" if bpy.app.version >= (5, 0, 0) else "attr_import_mode"
        try:
            bpy.ops.wm.usd_import(
                filepath=self.filepath,
                import_guide=self.guides,
                import_all_materials=True,
                set_frame_range=self.settings,
                **{mode: "USER"},
            )
        except RuntimeError as cause:
            self.report({"ERROR"}, f"{cause}Choose a file from `spalt export SHOT -o shot.usdc`.")
            return {"CANCELLED"}
        objects = [thing for thing in bpy.data.objects if thing not in before]
        rig(objects, [material for material in bpy.data.materials if material not in before])
        if self.settings:
            match_scene(context.scene, self.filepath, objects)
        return {"FINISHED"}


# Blender reads an operator's options from its annotations, where these are no types.
ImportShot.__annotations__ = {
    "filter_glob": bpy.props.StringProperty(default="*.usd;*.usdc;*.usda", options={"HIDDEN"}),
    "settings": bpy.props.BoolProperty(name="Set Frames, Rate and Camera", default=True),
    "guides": bpy.props.BoolProperty(name="Bonds and Joints", default=False),
}


def add_to_menu(menu: Thing, _context: Thing) -> None:
    menu.layout.operator(ImportShot.bl_idname, text="spalt Shot (.usdc, .usda)")


def register() -> None:
    bpy.utils.register_class(ImportShot)
    bpy.types.TOPBAR_MT_file_import.append(add_to_menu)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(add_to_menu)
    bpy.utils.unregister_class(ImportShot)
