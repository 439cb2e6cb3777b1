"""What many vehicles cost beside a few, and many placements of an element beside one.

python benches/street.py [--backend B]
"""

import json
import tempfile
from pathlib import Path

from running import parser, run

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

        def bake(name: str, text: str) -> tuple[float, int]:
            scene, cache = Path(folder, f"{name}.toml"), Path(folder, f"{name}.spalt")
            scene.write_text(text, encoding="utf-8")
            flags = ["--backend", arguments.backend, "--no-sheet", "--json"]
            seconds = json.loads(run(arguments.spalt, "bake", scene, "-o", cache, *flags))[
                "seconds"
            ]
            return seconds, sum(file.stat().st_size for file in cache.rglob("*") if file.is_file())

        few, many = (
            bake(f"cars{n}", TRAFFIC.format(count=n, side=16 * n**0.5))[0] for n in (100, 1000)
        )
        print(f"100 vehicles take {few:.1f} s, and 1,000 take {many:.1f} s: {many / few:.1f} times")
        tile = json.dumps(str(TILE))
        one, all_ = (
            bake(f"tiles{n}", FISSURE.format(tile=tile, length=8 * n))[1] for n in (1, 200)
        )
        print(f"1 tile takes {one / 1e6:.2f} MB, and 200 take {100 * (all_ / one - 1):.2f}% more")


if __name__ == "__main__":
    main()
