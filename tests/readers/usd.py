"""Exports the cache `shot` in every USD layout, and reads each back with Pixar's usd-core.

The argument is the spalt binary. The cache is a bake of tests/readers/shot.
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pxr
from numpy.typing import NDArray
from pxr import Gf, Usd, UsdGeom, UsdShade, UsdUtils

Points = NDArray[np.float64]
START = 1001
FRAMES = (0, 5, 14)
TOLERANCE = 1e-4


def export(*arguments: object) -> None:
    command = [sys.argv[1], "export", "shot", "-o", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def cached(frame: int) -> Points:
    export("frame.obj", "--frame", frame)
    lines = Path("frame.obj").read_text(encoding="utf-8").splitlines()
    return np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)


def validate(stage: Usd.Stage, path: str) -> None:
    if "UsdValidation" in pxr.__all__:
        from pxr import UsdValidation

        validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
        found = [
            e.GetMessage() for e in UsdValidation.ValidationContext(validators).Validate(stage)
        ]
    else:
        checker = UsdUtils.ComplianceChecker()
        checker.CheckCompliance(path)
        found = checker.GetErrors() + checker.GetFailedChecks() + checker.GetWarnings()
    assert not found, found


def primvar(prim: Usd.Prim, name: str, time: float) -> NDArray[np.generic]:
    return np.array(UsdGeom.PrimvarsAPI(prim).GetPrimvar(name).ComputeFlattened(time))


def shown(stage: Usd.Stage, time: float) -> Points:
    """The points of all present pieces, in metres with Y up."""
    pieces, all_points = stage.GetPrimAtPath("/shot/pieces"), []
    for prim in stage.Traverse():
        mesh = UsdGeom.Mesh(prim)
        if not mesh or mesh.ComputeVisibility(time) == "invisible":
            continue
        points = np.array(mesh.GetPointsAttr().Get(time), float)
        corners = len(mesh.GetFaceVertexIndicesAttr().Get(time))
        assert len(primvar(prim, "normals", time)) == len(primvar(prim, "st", time)) == corners
        if pieces:
            row = primvar(prim, "piece", time)
            if prim.GetName() == "rest":
                turn = np.array(pieces.GetAttribute("primvars:orient").Get(time), float)[row]
                arm = points - primvar(pieces, "pivot", time)[row]
                arm += 2 * np.cross(turn[:, :3], np.cross(turn[:, :3], arm) + turn[:, 3:] * arm)
                points = arm + np.array(pieces.GetAttribute("points").Get(time))[row]
            points = points[primvar(pieces, "present", time)[row] == 1]
        matrix = np.array(mesh.ComputeLocalToWorldTransform(time))
        all_points.append(points @ matrix[:3, :3] + matrix[3, :3])
    return upright(stage, np.concatenate(all_points))


def upright(stage: Usd.Stage, points: Points) -> Points:
    if UsdGeom.GetStageUpAxis(stage) == "Z":
        points = points[:, [0, 2, 1]] * [1, 1, -1]
    return points * UsdGeom.GetStageMetersPerUnit(stage)


def check_positions(stage: Usd.Stage, expected: dict[int, Points]) -> None:
    for frame, points in expected.items():
        found = shown(stage, START + frame)
        assert len(found) == len(points), (frame, len(found), len(points))
        for point in points[::11]:
            assert np.linalg.norm(found - point, axis=1).min() < TOLERANCE, (frame, point)


def check_extras(stage: Usd.Stage, particles: int) -> None:
    end = START + FRAMES[-1]
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (START, end)
    bonds, joints = (stage.GetPrimAtPath(f"/shot/{name}") for name in ("bonds", "joints"))
    for prim in (bonds, joints):
        assert primvar(prim, "broken", START).sum() == 0 < primvar(prim, "broken", end).sum()
    debris = stage.GetPrimAtPath("/shot/debris").GetChildren()
    assert sum(len(prim.GetAttribute("points").Get(end)) for prim in debris) == particles > 0
    eye = UsdGeom.Camera(stage.GetPrimAtPath("/shot/camera")).GetCamera(end)
    ends = np.array([eye.frustum.position, eye.frustum.ComputeViewDirection()])
    position, sight = upright(stage, ends)
    assert np.allclose(position, [6, 4, 12]) and np.allclose(
        np.cross(sight, [6, 2.5, 12]), 0, atol=1e-5
    )
    assert abs(eye.GetFieldOfView(Gf.Camera.FOVVertical) - 40) < 1e-3
    shaders = [UsdShade.Shader(prim) for prim in stage.Traverse() if prim.IsA(UsdShade.Shader)]
    files = [shader.GetInput("file").Get() for shader in shaders if shader.GetInput("file")]
    assert files and all(
        Path(file.resolvedPath).read_bytes().startswith(b"\x89PNG") for file in files
    )
    assert any(prim.GetName() == "inside" for prim in stage.Traverse())
    owners = [prim for prim in stage.Traverse() if prim.HasAttribute("primvars:note")]
    assert any('a "b" \\\nc' in np.atleast_1d(primvar(prim, "note", end)) for prim in owners)
    assert any(1.5 in primvar(prim, "grosse", end) for prim in owners)


def check_houdini_names(stage: Usd.Stage) -> None:
    rest, pieces = stage.GetPrimAtPath("/shot/rest"), stage.GetPrimAtPath("/shot/pieces")
    kinds = [each.GetTypeName() for each in UsdGeom.PrimvarsAPI(pieces).GetPrimvarsWithValues()]
    # Blender stops at the first text.
    assert kinds == sorted(kinds, key=lambda kind: kind == "string[]")
    on_points = set(primvar(pieces, "piecename", START))
    assert {f"/shot/rest/{name}" for name in primvar(rest, "piecename", START)} <= on_points
    assert 'Säule "1"/0' in primvar(pieces, "name", START)
    speeds = np.linalg.norm(pieces.GetAttribute("velocities").Get(START), axis=1)
    assert abs(speeds.max() * UsdGeom.GetStageMetersPerUnit(stage) - 20) < 1e-4


def main() -> None:
    expected = {frame: cached(frame) for frame in FRAMES}
    export("particles.csv", "--table", "particles", "--frame", FRAMES[-1])
    with open("particles.csv", encoding="utf-8") as table:
        particles = len(list(csv.DictReader(table)))
    for layout in ("rest", "transforms", "deforming"):
        for extension in ("usdc", "usda"):
            for index, more in enumerate([[], ["--clip-frames", 5, "--units", "cm", "--up", "z"]]):
                path = f"ä {layout}{index}.{extension}"
                print(path, flush=True)
                export(path, "--layout", layout, *more)
                stage = Usd.Stage.Open(path)
                assert bool(Usd.ClipsAPI(stage.GetDefaultPrim()).GetClips()) == bool(more)
                validate(stage, path)
                check_positions(stage, expected)
                check_extras(stage, particles)
                if layout == "rest":
                    check_houdini_names(stage)


main()
