"""What the scripts that time other programs share."""

import argparse
import json
import subprocess
import sys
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


def bench(spalt: str, *arguments: object) -> dict[str, Any]:
    figures: dict[str, Any] = json.loads(run(spalt, "bench", *arguments, "--json"))
    return figures
