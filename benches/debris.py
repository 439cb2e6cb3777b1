"""What particles cost beside the bake of the pieces that they hit, and what layers cost.

python benches/debris.py particles [--pieces N] [--backend B]
python benches/debris.py layers [--pieces N] [--backend B]
"""

import json
import math
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from running import bake, parser

# All bonds of a slab break in the first frame, so every particle lives through the whole shot.
SLAB = """
frames = {frames}
[object.slab]
box = [{width}, 2.5, {width}]
position = [0, 2.25, 0]
fracture = {{ pieces = {pieces} }}
[zone.all]
remove = true
start = 0.01
"""
CHIPS = "[debris.chips]\nper_area = {density}\nmost = {most}\n"
# Each piece of 0.5 m has about this many square metres of bonds to itself.
AREA_A_PIECE = 0.6

HEAP = """
frames = {frames}
[object.large]
box = [{width}, 3, {width}]
position = [0, 2.5, 0]
fracture = {{ pieces = {large} }}
bonds = false
[object.small]
box = [{width}, 1, {width}]
position = [0, 5, 0]
fracture = {{ pieces = {small} }}
bonds = false
"""
LAYER = "[layer.small]\nobjects = ['small']\n"

# Bakes one scene after another into one cache, so that each can reuse the one before.
Baker = Callable[[str], dict[str, float]]


def particles(baker: Baker, pieces: int, frames: int) -> dict[str, float]:
    slab = SLAB.format(frames=frames, width=math.sqrt(pieces * 0.125 / 2.5), pieces=pieces)
    alone = baker(slab)
    few, many = (
        baker(slab + CHIPS.format(density=each / AREA_A_PIECE, most=each * pieces))
        for each in (1, 10)
    )
    return {
        "pieces": alone["pieces"],
        "bake_seconds": alone["seconds"],
        "few_particles": few["particles"],
        "few_seconds": few["debris_seconds"],
        "many_particles": many["particles"],
        "many_seconds": many["debris_seconds"],
        "many_over_bake": many["debris_seconds"] / alone["seconds"],
        "many_over_few": many["debris_seconds"] / few["debris_seconds"],
    }


def layers(baker: Baker, pieces: int, frames: int) -> dict[str, float]:
    large = pieces // 50
    heap = HEAP.format(frames=frames, width=math.sqrt(large), large=large, small=pieces)
    return {
        "one_pass_seconds": baker(heap)["seconds"],
        # Another seed, so that its cuts are not reused.
        "layers_seconds": baker("seed = 2" + heap + LAYER)["seconds"],
    }


def main() -> None:
    options = parser(__doc__)
    options.add_argument("name", choices=["particles", "layers"])
    options.add_argument("--pieces", type=int, help="default: 100,000, or 50,000 small ones")
    options.add_argument("--frames", type=int, default=24)
    options.add_argument("--backend", default="auto")
    arguments = options.parse_args()
    measure, usual = (particles, 100_000) if arguments.name == "particles" else (layers, 50_000)
    with tempfile.TemporaryDirectory() as folder:
        baker = partial(
            bake, arguments.spalt, cache=Path(folder, "cache"), backend=arguments.backend
        )
        print(json.dumps(measure(baker, arguments.pieces or usual, arguments.frames), indent=2))


if __name__ == "__main__":
    main()
