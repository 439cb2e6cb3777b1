"""Cuts a bumpy torus of 100,000 and of 1,000,000 triangles into 1,000 pieces, and compares them.

Prints JSON. Needs `pip install numpy`, and Linux.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from running import measure, parser


def write_torus(path: Path, triangles: int, holes: bool) -> None:
    across = round((triangles / 4) ** 0.5)
    around = 2 * across
    row, column = np.divmod(np.arange(around * across), across)
    u, v = 2 * np.pi * row / around, 2 * np.pi * column / across
    tube = 0.5 + 0.04 * np.sin(9 * u) * np.sin(7 * v)
    reach = 1 + tube * np.cos(v)
    points = np.column_stack([reach * np.cos(u), tube * np.sin(v), reach * np.sin(u)])
    a, b, c, d = (
        (row + i) % around * across + (column + j) % across
        for i, j in [(0, 0), (0, 1), (1, 1), (1, 0)]
    )
    corners = np.concatenate([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    corners = np.delete(corners, np.s_[::997], axis=0) if holes else corners
    faces = np.zeros(len(corners), dtype=[("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, corners
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    path.write_bytes(header.encode() + points.astype("<f4").tobytes() + faces.tobytes())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--holes", action="store_true", help="leave triangles out, to be mended")
    options = arguments.parse_args()
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, triangles in [("small", 100_000), ("large", 1_000_000)]:
            mesh, pieces = Path(folder, "torus.ply"), Path(folder, "torus.glb")
            write_torus(mesh, triangles, options.holes)
            runs[name] = measure(options.spalt, "fracture", mesh, "--pieces=1000", "-o", pieces)
    runs["ratio"] = {key: runs["large"][key] / runs["small"][key] for key in runs["small"]}
    print(json.dumps(runs, indent=2))


if __name__ == "__main__":
    main()
