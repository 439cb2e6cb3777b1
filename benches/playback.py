"""A cache's size, what reading its frames costs, and how fast two USD layouts play in Blender.

target/tools/blender/bin/python benches/playback.py CACHE [--first FRAME] [--frames N]
"""

import json
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import bpy
from running import megabytes, parser, run


def pose_sizes(cache: Path) -> None:
    """Reads the headers of the frames' channels, as docs/cache.md describes them."""
    sizes = []
    for file in sorted(cache.glob("take-*/frames/*.bin")):
        data, at, poses, spent = file.read_bytes(), 12, 0, 0
        while at < len(data):
            name = data[at + 1 : at + 1 + data[at]]
            _, rows, length = struct.unpack_from("<BQQ", data, at + 1 + len(name))
            at += len(name) + length + 22
            poses += rows * (name == b"pose.bits")
            spent += length * name.startswith(b"pose.")
        sizes.append((spent, poses))
    mean = sum(size[0] for size in sizes) / max(sum(size[1] for size in sizes), 1)
    most = max((spent / poses for spent, poses in sizes if poses > 1000), default=mean)
    print(f"a moving body's pose takes {mean:.1f} bytes, and {most:.1f} in the worst large frame")


def time_reading(spalt: str, cache: Path, last: int) -> None:
    """The viewer decodes one frame for each question about a piece, and does little else."""
    command = [spalt, "view", str(cache), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        url = viewer.stdout.readline().strip() if viewer.stdout else ""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def seconds(frame: int) -> float:
            start = time.perf_counter()
            opener.open(f"{url}frame/{frame}/piece/0").read()
            return time.perf_counter() - start

        for frame in (last * part // 5 for part in range(6)):
            print(f"frame {frame} is read in {1e3 * min(seconds(frame) for _ in range(5)):.0f} ms")
        viewer.terminate()


def time_playing(path: Path) -> tuple[float, float]:
    """The seconds that the import takes, and then a frame."""
    bpy.ops.wm.read_homefile(use_empty=True)
    start = time.perf_counter()
    bpy.ops.import_scene.spalt(filepath=str(path))
    times, scene = [time.perf_counter() - start], bpy.context.scene
    for frame in range(scene.frame_start + 1, scene.frame_end + 1):
        start = time.perf_counter()
        scene.frame_set(frame)
        bpy.context.evaluated_depsgraph_get()
        times.append(time.perf_counter() - start)
    return times[0], statistics.median(times[1:])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("cache", type=Path)
    options.add_argument("--first", type=int, default=0)
    options.add_argument("--frames", type=int, default=6)
    arguments = options.parse_args()
    spalt, cache = arguments.spalt, arguments.cache
    info = json.loads(run(spalt, "info", cache, "--json"))
    frames = sum(megabytes(take, "frames/*.bin") for take in cache.glob("take-*"))
    print(f"{info['pieces']} pieces: {frames:.0f} MB in {info['frames'] + 1} frames")
    pose_sizes(cache)
    time_reading(spalt, cache, info["frames"])
    with tempfile.TemporaryDirectory() as name:
        folder, rates = Path(name), []
        run(spalt, "addon", "-o", folder / "spalt_import.py")
        sys.path.append(name)
        __import__("spalt_import").register()
        span = f"{arguments.first}-{arguments.first + arguments.frames - 1}"
        for layout in ("rest", "deforming"):
            path, start = folder / layout / "shot.usdc", time.perf_counter()
            run(spalt, "export", cache, "-o", path, "--layout", layout, "--frames", span)
            exported, (imported, rate) = time.perf_counter() - start, time_playing(path)
            size = megabytes(path.parent)
            print(f"{layout}: {size:.0f} MB, exported in {exported:.1f} s")
            print(f"{layout}: imported in {imported:.1f} s, {1e3 * rate:.0f} ms a frame")
            rates.append(rate)
        print(f"the rest layout plays {rates[1] / rates[0]:.1f} times as fast")


if __name__ == "__main__":
    main()
