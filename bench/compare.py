#!/usr/bin/env python3
"""Tunes workloads through a daemon, times the vendor's libraries on them, and prints the ratios.

Stages, in order:
  tune      hone tune, through a daemon
  bench     hone bench: times the winners afresh, and takes the place of tune's times
  pytorch   the peer: the fastest route through PyTorch; also the bare operator and the floor
  cudnn     a strict peer: cuDNN's graph API, epilogue fused, engines searched
  cublaslt  a strict peer: cuBLASLt, epilogue fused, algorithms searched

Each row is appended to OUT/rows.jsonl as it is measured; report.py reads that file with no GPU.
The last three stages need PyTorch and an NVIDIA GPU.
"""

import argparse
import json
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import chart
import report
import results
import workloads
from hone_daemon import DEFAULT_HONE, serving
from peers import pool
from workloads import Json, Line

STAGES = ["tune", "bench", "pytorch", "cudnn", "cublaslt"]
Rows = Iterator[tuple[int, Json]]


def run_hone(command: list[str], problems: list[Json], cap_seconds: float) -> Rows:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for index, problem in enumerate(problems):
            print(json.dumps(problem | {"label": str(index)}), file=file, flush=True)
        with subprocess.Popen([*command, "--json", file.name], stdout=subprocess.PIPE) as process:
            cap = threading.Timer(min(cap_seconds, threading.TIMEOUT_MAX), process.terminate)
            cap.start()
            try:
                for text in process.stdout or ():
                    row = json.loads(text)
                    row.pop("problem", None)
                    yield int(row.pop("label")), row
            finally:
                cap.cancel()


def run_stage(stage: str, lines: list[Line], args: argparse.Namespace) -> Rows:
    """Yields places in `lines` with their rows; the GPU's ceilings have the place -1."""
    problems, cap = [line.problem for line in lines], args.stages[stage]
    if stage == "tune":
        with serving(args.hone, args.db, args.device) as (address, _):
            command = [str(args.hone), "tune", "--server", address, *shlex.split(args.tune_options)]
            yield from run_hone(command, problems, cap)
    elif stage == "bench":
        command = [str(args.hone), "bench", "--db", str(args.db), "--device", args.device]
        yield from run_hone(command, problems, cap)
    else:
        first = [pool.Job("ceilings", "ceilings", {})] if stage == "pytorch" else []
        jobs = first + [pool.Job(stage, line.name, line.problem) for line in lines]
        for index, row in pool.measure(jobs, args.processes, args.build_seconds, cap):
            yield index - len(first), row


def takes(stage: str, problem: Json) -> bool:
    if stage == "cublaslt":
        return workloads.is_matmul(problem)
    return stage != "cudnn" or "conv" in problem


def stages(text: str) -> dict[str, float]:
    parts = [part.partition("=") for part in text.split(",")]
    if unknown := [name for name, _, _ in parts if name not in STAGES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(STAGES)}")
    return {name: float(cap or math.inf) for name, _, cap in parts}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("workloads", nargs="*", type=workloads.find, help="names or files (default: all standard)")
    add("--out", type=Path, required=True, help="folder for rows.jsonl, table.md and ratios.svg")
    add("--stages", type=stages, default=",".join(STAGES), help="such as tune=120,pytorch: capped")
    add("--match", type=re.compile, default="", help="only labels in which this pattern is found")
    add("--every", type=int, default=1, metavar="N", help="only every Nth problem of a workload")
    add("--hone", type=Path, default=DEFAULT_HONE)
    add("--db", type=Path, help="default: OUT/hone.db")
    add("--device", default="0", help="as for hone serve")
    add("--tune-options", default="", metavar="TEXT", help="passed on to hone tune")
    add("--processes", type=int, default=min(16, os.cpu_count() or 1), help="to prepare peers on")
    add("--build-seconds", type=float, default=20, help="for engines that cuDNN has to compile")
    args = parser.parse_args()
    if missing := [path for path in args.workloads if not path.is_file()]:
        parser.error(f"{missing[0]} is neither a standard workload nor a file")
    args.workloads = args.workloads or sorted(workloads.FOLDER.glob("*.jsonl"))
    args.db = args.db or args.out / "hone.db"
    return args


def main() -> int:
    args = parse_arguments()
    args.out.mkdir(parents=True, exist_ok=True)
    # A problem that stands in several places is measured once.
    places: dict[str, list[Line]] = {}
    for path in args.workloads:
        chosen = [line for line in workloads.read(path) if args.match.search(line.problem["label"])]
        for line in chosen[:: args.every]:
            places.setdefault(workloads.key(line.problem), []).append(line)

    complete, rows_path = True, args.out / "rows.jsonl"
    with rows_path.open("a", buffering=1) as rows:
        for lines in places.values():
            for line in lines:
                print(json.dumps({"name": line.name, "problem": line.problem}), file=rows)
        for stage in args.stages:
            taken = [lines for lines in places.values() if takes(stage, lines[0].problem)]
            began, done = time.monotonic(), 0
            for index, row in run_stage(stage, [lines[0] for lines in taken], args):
                if index < 0:
                    print(json.dumps({"ceilings": row}), file=rows)
                    continue
                done += "error" not in row and (stage not in ("tune", "bench") or "timeUs" in row)
                for line in taken[index]:
                    print(json.dumps({"name": line.name, stage: row}), file=rows)
            seconds = time.monotonic() - began
            print(f"{stage}: {done} of {len(taken)} problems in {seconds:.0f} s", file=sys.stderr)
            complete &= done == len(taken)

    run = results.read([rows_path])
    (args.out / "table.md").write_text(report.table(run))
    (args.out / "ratios.svg").write_text(chart.draw(run))
    print(report.table(run), end="")
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
