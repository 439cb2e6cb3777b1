"""Writes a stage that uses much of USD, and prints where USD itself puts its points.

python tests/readers/write_stage.py FOLDER
"""

import json
import os
import sys

from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, UsdUtils

CORNERS = [(0, 0, 0), (40, 0, 0), (0, 30, 0), (0, 0, 20)]


def tetrahedron(stage: Usd.Stage, path: str, size: float = 1) -> UsdGeom.Mesh:
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr([Gf.Vec3f(corner) * size for corner in CORNERS])
    mesh.CreateFaceVertexCountsAttr([3] * 4)
    mesh.CreateFaceVertexIndicesAttr([0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3])
    mesh.CreateSubdivisionSchemeAttr("none")
    return mesh


def write_asset() -> None:
    stage = Usd.Stage.CreateNew("asset.usdc")
    root = UsdGeom.Xform.Define(stage, "/Asset").GetPrim()
    stage.SetDefaultPrim(root)
    variants = root.GetVariantSets().AddVariantSet("size")
    for name, size in [("large", 2), ("small", 1)]:
        variants.AddVariant(name)
        variants.SetVariantSelection(name)
        with variants.GetVariantEditContext():
            tetrahedron(stage, "/Asset/render", size).CreatePurposeAttr("render")
    tetrahedron(stage, "/Asset/proxy", 5).CreatePurposeAttr("proxy")
    stage.Save()


def write_shot() -> Usd.Stage:
    stage = Usd.Stage.CreateNew("shot.usda")
    UsdGeom.SetStageUpAxis(stage, "Z")
    UsdGeom.SetStageMetersPerUnit(stage, 0.01)
    stage.SetStartTimeCode(0)
    stage.SetTimeCodesPerSecond(48)
    world = UsdGeom.Xform.Define(stage, "/World")
    world.AddTranslateOp().Set((0, 0, 300))
    world.AddRotateZOp().Set(20)
    world.AddScaleOp().Set((1, 1.5, 1))
    UsdShade.MaterialBindingAPI.Apply(world.GetPrim()).Bind(
        UsdShade.Material.Define(stage, "/Looks/Stone")
    )
    for index, name in enumerate(["referenced", "loaded", "instance", "twin", "hidden", "off"]):
        own = UsdGeom.Xform.Define(stage, f"/World/{name}")
        prim = own.GetPrim()
        if name == "loaded":
            prim.GetPayloads().AddPayload("./asset.usdc")
            prim.GetVariantSet("size").SetVariantSelection("large")
        else:
            prim.GetReferences().AddReference("./asset.usdc")
        own.AddTranslateOp().Set((150 * index, 0, 0))
        own.AddRotateYXZOp().Set((10 * index, 25, -40))
        prim.SetInstanceable(name in ["instance", "twin"])
        own.CreateVisibilityAttr("invisible" if name == "hidden" else "inherited")
        prim.SetActive(name != "off")
    mirrored = tetrahedron(stage, "/World/mirrored")
    mirrored.SetResetXformStack(True)
    mirrored.AddTranslateOp().Set((0, -300, 100))
    mirrored.AddScaleOp().Set((-1, 1, 1))
    spinning = tetrahedron(stage, "/World/spinning")
    spinning.AddTranslateOp(opSuffix="pivot").Set((-200, 0, 0))
    turn = spinning.AddRotateZOp()
    spinning.AddTranslateOp(opSuffix="pivot", isInverseOp=True)
    cached = tetrahedron(stage, "/World/cached")
    cached.AddTranslateOp().Set((0, 300, 0))
    for time, share in [(0, 0), (48, 1)]:
        turn.Set(500 * share, time)
        cached.GetPointsAttr().Set([Gf.Vec3f(x, y, z + share * x) for x, y, z in CORNERS], time)
    scatter = UsdGeom.PointInstancer.Define(stage, "/World/scatter")
    scatter.CreatePrototypesRel().AddTarget(tetrahedron(stage, "/World/scatter/rock").GetPath())
    scatter.CreateProtoIndicesAttr([0, 0, 0])
    scatter.CreatePositionsAttr([(100 * index, 500, 0) for index in range(3)])
    scatter.CreateOrientationsAttr([Gf.Quath(0.5, 0.5, 0.5, 0.5)] * 3)
    scatter.CreateScalesAttr([(1, 2, 1)] * 3)
    scatter.CreateInvisibleIdsAttr([1])
    stage.Save()
    return stage


def points(stage: Usd.Stage, time: float) -> list[list[float]]:
    """In metres with Y up."""
    placed = []
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        mesh, instancer = UsdGeom.Mesh(prim), UsdGeom.PointInstancer(prim.GetParent())
        if not mesh or mesh.ComputeVisibility() == "invisible" or mesh.ComputePurpose() == "proxy":
            continue
        matrices = [mesh.ComputeLocalToWorldTransform(time)]
        if instancer:
            matrices = [m * matrices[0] for m in instancer.ComputeInstanceTransformsAtTime(0, 0)]
        own = mesh.GetPointsAttr().Get(time)
        placed += [matrix.Transform(Gf.Vec3d(point)) for matrix in matrices for point in own]
    return [[x / 100, z / 100, -y / 100] for x, y, z in placed]


os.chdir(sys.argv[1])
write_asset()
shot = write_shot()
UsdUtils.CreateNewUsdzPackage(Sdf.AssetPath("shot.usda"), "shot.usdz")
shot.GetRootLayer().Export("shot.usdc")
print(json.dumps({frame: points(shot, 2 * frame) for frame in (0, 9)}))
