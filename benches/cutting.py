"""Times spalt's cutting beside Manifold's for a mesh, or beside voro++ for a cube.

Prints JSON. Needs `pip install manifold3d numpy`, and voro++ on the path.
"""

import json
import os
import tempfile
import time
from pathlib import Path

import manifold3d
import numpy as np
from numpy.typing import NDArray
from running import bench, parser, run

Points = NDArray[np.float64]


def voro(sites: Points, bounds: Points, columns: str, folder: Path) -> tuple[float, list[str]]:
    """Returns its CPU seconds, and a line of `columns` for each cell."""
    path = folder / "sites"
    np.savetxt(path, np.column_stack([np.arange(len(sites)), sites]), fmt="%d %.12g %.12g %.12g")
    before = os.times()
    run("voro++", "-c", columns, *bounds.T.flatten(), path)
    after = os.times()
    seconds = after.children_user + after.children_system
    seconds -= before.children_user + before.children_system
    return seconds, (folder / "sites.vol").read_text(encoding="utf-8").splitlines()


def read_obj(path: Path) -> tuple[list[Points], list[list[int]]]:
    """The points of each object that has any, and all triangles."""
    objects: list[list[list[str]]] = [[]]
    triangles = []
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        match line.split():
            case ["o", *_]:
                objects.append([])
            case ["v", x, y, z, *_]:
                objects[-1].append([x, y, z])
            case ["f", *corners]:
                first, *rest = (int(corner.split("/")[0]) - 1 for corner in corners)
                triangles += [[first, *rest[i : i + 2]] for i in range(len(rest) - 1)]
    return [np.array(points, dtype=np.float64) for points in objects if points], triangles


def time_manifold(spalt: str, mesh: Path, pieces: int, folder: Path) -> dict[str, float]:
    """Only the intersections are timed. The sites are the middles of spalt's own pieces."""
    run(spalt, "fracture", mesh, f"--pieces={pieces}", "-o", folder / "pieces.obj")
    sites = np.array([points.mean(axis=0) for points in read_obj(folder / "pieces.obj")[0]])
    objects, triangles = read_obj(mesh)
    points = np.concatenate(objects)
    solid = manifold3d.Manifold(
        manifold3d.Mesh(points.astype(np.float32), np.array(triangles, dtype=np.uint32))
    )
    if solid.is_empty():
        raise SystemExit(f"error: Manifold refuses {mesh}: {solid.status()}")
    margin = 0.01 * np.ptp(points, axis=0)
    bounds = np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])
    cells = []
    for line in voro(sites, bounds, "%P", folder)[1]:
        corners = [corner.strip("()").split(",") for corner in line.split()]
        cells.append(manifold3d.Manifold.hull_points(np.array(corners, dtype=np.float64)))

    start = time.process_time()
    count = sum(not (solid ^ cell).is_empty() for cell in cells)
    return {"manifold": count / (time.process_time() - start)}


def time_voro(pieces: int, folder: Path) -> dict[str, float]:
    sites = np.random.default_rng(1).random((pieces, 3))
    bounds = np.array([[0.0] * 3, [1.0] * 3])
    outputs = {"voro_volumes": "%i %q %v", "voro_neighbours": "%i %q %v %n %f"}
    # The clock of child processes ticks every 10 ms.
    return {
        name: pieces / max(voro(sites, bounds, columns, folder)[0], 0.01)
        for name, columns in outputs.items()
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--mesh", type=Path, help="a closed OBJ; without one, a cube")
    arguments.add_argument("--pieces", type=int, default=10_000)
    arguments.add_argument("--cuts", type=int, default=3, help="how often spalt cuts it")
    options = arguments.parse_args()

    mesh = ["--mesh", options.mesh] if options.mesh else []
    sizes = [f"--bodies={options.pieces}", f"--steps={options.cuts}"]
    ours = bench(options.spalt, "fracture", *sizes, *mesh)
    with tempfile.TemporaryDirectory() as folder:
        if options.mesh:
            peers = time_manifold(options.spalt, options.mesh, options.pieces, Path(folder))
        else:
            peers = time_voro(options.pieces, Path(folder))
    figures = {key: ours[key] for key in ["pieces", "threads", "speed_up", "pieces_per_cpu_second"]}
    for name, rate in peers.items():
        figures[f"{name}_per_cpu_second"] = rate
        figures[f"times_as_fast_as_{name}"] = ours["pieces_per_cpu_second"] / rate
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
