"""Times spalt and Bullet on the same pile, and prints JSON. Needs `pip install pybullet`."""

import json
import math
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import pybullet
from running import bench, parser

# Bullet multiplies the frictions of two bodies, where spalt takes their mean.
FRICTION = math.sqrt(0.6)
SOLVER_ITERATIONS = 10


def add_body(shape: int, mass: float, position: list[float]) -> int:
    body: int = pybullet.createMultiBody(
        mass, shape, basePosition=position, useMaximalCoordinates=True
    )
    pybullet.changeDynamics(
        body, -1, lateralFriction=FRICTION, restitution=0, linearDamping=0, angularDamping=0
    )
    return body


def time_bullet(bodies: list[dict[str, Any]], steps: int) -> dict[str, float]:
    pybullet.connect(pybullet.DIRECT)
    pybullet.setGravity(0, -9.81, 0)
    pybullet.setPhysicsEngineParameter(fixedTimeStep=1 / 60, numSolverIterations=SOLVER_ITERATIONS)
    half = 1 + max(abs(value) for body in bodies for value in body["position"]) * 4
    floor = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[half, 1, half])
    add_body(floor, 0, [0, -1, 0])
    ids = []
    for body in bodies:
        hull = pybullet.createCollisionShape(pybullet.GEOM_MESH, vertices=body["points"])
        ids.append(add_body(hull, body["mass"], body["position"]))

    start = time.perf_counter()
    for _ in range(steps):
        pybullet.stepSimulation()
    seconds = time.perf_counter() - start
    heights = (pybullet.getBasePositionAndOrientation(body)[0][1] for body in ids)
    return {"ms_per_step": 1e3 * seconds / steps, "mean_height": statistics.fmean(heights)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--bodies", type=int, default=10_000)
    arguments.add_argument("--steps", type=int, default=180)
    arguments.add_argument("--backend", default="auto")
    options = arguments.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bodies.json"
        sizes = [f"--bodies={options.bodies}", f"--steps={options.steps}"]
        ours = bench(
            options.spalt, "pile", *sizes, f"--backend={options.backend}", "--write-bodies", path
        )
        bodies = json.loads(path.read_text(encoding="utf-8"))
    peer = time_bullet(bodies, options.steps)
    figures = {key: ours[key] for key in ["backend", "adapter", "bodies", "steps", *peer]}
    figures |= {f"peer_{key}": value for key, value in peer.items()}
    figures["time_ratio"] = ours["ms_per_step"] / peer["ms_per_step"]
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
