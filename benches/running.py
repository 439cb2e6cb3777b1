"""What the benchmark scripts share."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--spalt", default="spalt", help="the binary to compare with")
    return arguments


def run(*command: object) -> str:
    """Returns its standard output, and ends this script where it fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
    except OSError as cause:
        sys.exit(f"error: cannot start {words[0]}: {cause.strerror}")
    if done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout


def measure(*command: object) -> dict[str, float]:
    """Returns its time and its peak memory, and ends this script where it fails."""
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(1)
    return {"seconds": time.perf_counter() - start, "megabytes": peak_megabytes(usage.ru_maxrss)}


def bench(spalt: str, *arguments: object) -> dict[str, Any]:
    figures: dict[str, Any] = json.loads(run(spalt, "bench", *arguments, "--json"))
    return figures


def bake(spalt: str, text: str, cache: Path, backend: str) -> dict[str, Any]:
    """Writes the scene beside its cache, and returns the bake's report."""
    scene = cache.with_suffix(".toml")
    scene.write_text(text, encoding="utf-8")
    options = ["-o", cache, "--backend", backend, "--no-sheet", "--json"]
    report: dict[str, Any] = json.loads(run(spalt, "bake", scene, *options))
    return report


def megabytes(folder: Path, pattern: str = "*") -> float:
    return sum(file.stat().st_size for file in folder.rglob(pattern) if file.is_file()) / 1e6


def peak_megabytes(maxrss: int) -> float:
    """macOS counts in bytes, and Linux in KiB."""
    return maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
