#!/usr/bin/env python3
"""Times `hone tune` on one problem at a time, from the start of the process to its end, each with
an empty database and no daemon."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import workloads
from hone_daemon import DEFAULT_HONE


def seconds_to_tune(problem: workloads.Json, hone: Path, device: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(hone), "tune", "-", "--db", f"{folder}/hone.db", "--device", device]
        began = time.monotonic()
        subprocess.run(command, input=json.dumps(problem).encode(), capture_output=True, check=True)
        return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", type=workloads.find, help="names or files")
    parser.add_argument("--sample", type=int, default=30, help="problems drawn at random")
    parser.add_argument("--hone", type=Path, default=DEFAULT_HONE)
    parser.add_argument("--device", default="0")
    args = parser.parse_args()
    lines = [line for path in args.workloads for line in workloads.read(path)]
    random.Random(1).shuffle(lines)
    times = [seconds_to_tune(line.problem, args.hone, args.device) for line in lines[: args.sample]]
    spread = f"{min(times):.2f} to {max(times):.2f}"
    print(f"{len(times)} problems: median {statistics.median(times):.2f} s ({spread})")


if __name__ == "__main__":
    main()
