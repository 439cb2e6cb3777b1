"""Times `spalt damage` on a GeoJSON map in degrees, and on ten copies of it side by side."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from running import parser, peak_megabytes

COPIES = 10
# In degrees of longitude, so that the copies of a town's centre do not touch.
SPACING = 0.05


def shifted(coordinates: list[Any], east: float) -> list[Any]:
    if isinstance(coordinates[0], list):
        return [shifted(inner, east) for inner in coordinates]
    return [coordinates[0] + east, *coordinates[1:]]


def copied(feature: dict[str, Any], copy: int) -> dict[str, Any]:
    geometry = feature["geometry"]
    geometry = geometry | {"coordinates": shifted(geometry["coordinates"], copy * SPACING)}
    return feature | {"id": f"{feature.get('id')}/{copy}", "geometry": geometry}


def measure(spalt: str, source: Path, copies: int, options: list[str]) -> tuple[float, float]:
    """Returns seconds and peak megabytes."""
    features = json.loads(source.read_text(encoding="utf-8"))["features"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "map.geojson")
        with path.open("w") as out:
            for copy in range(copies):
                out.writelines(json.dumps(copied(feature, copy)) + "\n" for feature in features)
        start = time.perf_counter()
        process = subprocess.Popen([spalt, "damage", path, "-o", Path(folder, "out"), *options])
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit("error: spalt failed")
        return time.perf_counter() - start, peak_megabytes(usage.ru_maxrss)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("map", type=Path)
    given, options = arguments.parse_known_args()
    one, many = (measure(given.spalt, given.map, copies, options) for copies in (1, COPIES))
    for index, unit in enumerate(["s", "MB"]):
        print(
            f"{one[index]:.1f} and {many[index]:.1f} {unit}: {many[index] / one[index]:.2f} times"
        )


if __name__ == "__main__":
    main()
