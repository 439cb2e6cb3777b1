"""Checks with usd-core that the glass of the cache `s.spalt` shows no inner face until it cracks.

The arguments are the spalt binary, and the frame of the first break.
"""

import subprocess
import sys

import numpy as np
from pxr import Usd, UsdGeom


def inner_area(stage: Usd.Stage, frame: int) -> float:
    """The area of the inner faces that are drawn."""
    total = 0.0
    for prim in stage.Traverse():
        mesh, inside = UsdGeom.Mesh(prim), prim.GetChild("inside")
        if not inside or mesh.ComputeVisibility(frame) == "invisible":
            continue
        faces = np.array(inside.GetAttribute("indices").Get(), int)
        if prim.GetName() == "rest":
            faces = faces[np.array(prim.GetAttribute("primvars:crack_frame").Get())[faces] <= frame]
        corners = np.array(mesh.GetFaceVertexIndicesAttr().Get()).reshape(-1, 3)[faces]
        points = np.array(mesh.GetPointsAttr().Get(frame), float)[corners]
        sides = points[:, 1:] - points[:, :1]
        total += np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum() / 2
    return total


def main() -> None:
    first, areas = int(sys.argv[2]), []
    for layout in ("rest", "transforms", "deforming"):
        path = f"{layout}.usdc"
        command = [sys.argv[1], "export", "s.spalt", "-o", path, "--layout", layout]
        subprocess.run(command, check=True)
        stage = Usd.Stage.Open(path)
        assert inner_area(stage, first - 1) == 0, layout
        areas.append(inner_area(stage, first))
        shaders = [prim for prim in stage.Traverse() if prim.HasAttribute("inputs:ior")]
        assert [prim.GetAttribute("inputs:opacity").Get() for prim in shaders] == [0, 0]
    assert areas[0] > 0 and np.allclose(areas, areas[0], rtol=1e-3), areas


main()
