"""Times spalt's shaders and nexus on the same pile, and prints JSON.

Needs `pip install dimforge-nexus3d numpy`. nexus chooses its own adapter, so leave the Vulkan
loader only one, with VK_ICD_FILENAMES.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import nexus3d
from nexus3d import ColliderBuilder, RbdCoupling, RigidBodyBuilder, Vec3
from running import bench, parser

DENSITY = 2400.0
FRICTION = 0.6
SUBSTEPS = 4
# The ground is a box that reaches this many metres past the bodies.
GROUND_MARGIN = 50.0
# Room for collision pairs, so that nexus need not grow its buffers while it is timed.
PAIRS_PER_BODY = 10


class Nexus:
    def __init__(self, viewer: Any, bodies: list[dict[str, Any]]) -> None:  # noqa: ANN401
        self.viewer = viewer
        self.state = nexus3d.NexusState()
        half = GROUND_MARGIN + max(abs(value) for body in bodies for value in body["position"])
        ground = ColliderBuilder.cuboid(half, 1, half)
        parts = [(RigidBodyBuilder.fixed().translation(Vec3(0, -1, 0)), ground)]
        for body in bodies:
            dynamic = RigidBodyBuilder.dynamic().can_sleep(False)
            hull = ColliderBuilder.convex_hull([tuple(point) for point in body["points"]])
            parts.append((dynamic.translation(Vec3(*body["position"])), hull))
        handles = [
            self.state.insert_rigid_body(
                body.build(), shape.density(DENSITY).friction(FRICTION).build(), RbdCoupling.NONE
            )
            for body, shape in parts
        ]
        self.state.set_rbd_timestep(1 / 60, SUBSTEPS)
        self.state.set_rbd_collisions_capacity(PAIRS_PER_BODY * len(parts))
        self.state.finalize(viewer)
        self.state.set_rbd_gravity(viewer, Vec3(0, -9.81, 0))
        self.rows = [self.state.body_gpu_index(0, handle) for handle in handles[1:]]

    def wait(self) -> None:
        """Reading back makes the device finish its queued work."""
        self.state.read_body_poses(self.viewer)

    def motions(self) -> list[dict[str, list[float]]]:
        positions, rotations = self.state.read_body_poses(self.viewer)
        velocities, spins = self.state.read_body_velocities(self.viewer)
        return [
            {
                "position": positions[row].tolist(),
                # nexus puts w first.
                "rotation": rotations[row][[1, 2, 3, 0]].tolist(),
                "velocity": velocities[row].tolist(),
                "spin": spins[row].tolist(),
            }
            for row in self.rows
        ]


def time_nexus(bodies: list[dict[str, Any]], steps: int, outcome: Path) -> float:
    """Returns the milliseconds of a step, and writes the final state for `--measure`."""
    viewer = nexus3d.NexusViewer(64, 64, headless=True)
    viewer.init_backend()
    pipeline = nexus3d.NexusPipeline()

    # A driver may compile a shader only when it first runs, so a copy of the pile goes first.
    rehearsal = Nexus(viewer, bodies)
    for _ in range(2):
        pipeline.simulate(viewer, rehearsal.state)
        rehearsal.wait()
    del rehearsal

    nexus = Nexus(viewer, bodies)
    nexus.wait()
    start = time.perf_counter()
    for _ in range(steps):
        pipeline.simulate(viewer, nexus.state)
        nexus.wait()
    seconds = time.perf_counter() - start
    outcome.write_text(json.dumps({"motions": nexus.motions()}), encoding="utf-8")
    return 1e3 * seconds / steps


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--bodies", type=int, default=10_000)
    arguments.add_argument("--steps", type=int, default=180)
    options = arguments.parse_args()

    pile = ["pile", f"--bodies={options.bodies}"]
    with tempfile.TemporaryDirectory() as folder:
        path, outcome = Path(folder) / "bodies.json", Path(folder) / "outcome.json"
        steps = f"--steps={options.steps}"
        ours = bench(options.spalt, *pile, steps, "--backend=gpu", "--write-bodies", path)
        bodies = json.loads(path.read_text(encoding="utf-8"))
        peer = {"ms_per_step": time_nexus(bodies, options.steps, outcome)}
        peer |= bench(options.spalt, *pile, "--measure", outcome)
    figures = {key: ours[key] for key in ["adapter", "driver", "bodies", "steps", *peer]}
    figures |= {f"peer_{key}": value for key, value in peer.items()}
    figures["time_ratio"] = ours["ms_per_step"] / peer["ms_per_step"]
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
    # nexus's thread-local data can abort the interpreter's own shutdown.
    sys.stdout.flush()
    os._exit(0)
