"""What many vehicles cost beside a few, and many placements of an element beside one.

python benches/street.py [--backend B]
"""

import json
import tempfile
from pathlib import Path

from running import bake, megabytes, parser

TILE = Path(__file__).resolve().parent.parent / "scenes" / "tile.toml"
# They drive in circles, so none sleeps and none meets another.
TRAFFIC = """
frames = 24
[object.car]
vehicle = {{ speed = 5, steering = 20 }}
scatter = {{ area = {{ min = [0, 0], max = [{side}, {side}] }}, count = {count}, spacing = 8 }}
"""
FISSURE = """
frames = 48
[element.tile]
scene = {tile}
[fissure.rift]
curve = [[0, 0], [{length}, 0]]
speed = 1000
"""


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--backend", default="auto")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def seconds(cars: int) -> float:
            scene = TRAFFIC.format(count=cars, side=16 * cars**0.5)
            cache = Path(folder, f"cars{cars}.spalt")
            return float(bake(arguments.spalt, scene, cache, arguments.backend)["seconds"])

        def size(tiles: int) -> float:
            scene = FISSURE.format(tile=json.dumps(str(TILE)), length=8 * tiles)
            cache = Path(folder, f"tiles{tiles}.spalt")
            bake(arguments.spalt, scene, cache, arguments.backend)
            return megabytes(cache)

        few, many = seconds(100), seconds(1000)
        print(f"100 vehicles take {few:.1f} s, and 1,000 take {many:.1f} s: {many / few:.1f} times")
        one, all_ = size(1), size(200)
        print(f"1 tile takes {one:.2f} MB, and 200 take {100 * (all_ / one - 1):.2f}% more")


if __name__ == "__main__":
    main()
