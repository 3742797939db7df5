"""Whole models and rotary embedding, under Hone and under torch.compile with frozen weights.

Every contender has a process of its own. The first model is compiled alone, from a cold database,
for its compile time. The others are compiled together, and then all are timed one at a time.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hone_daemon import DEFAULT_HONE, serving

sys.path.append(str(Path(__file__).parent.parent / "client" / "python"))

CASES = ["mobilenet_v2:1", "efficientnet_b0:1", "resnet50:1", "resnet50:64", "rope"]


def work(pipe: Connection, case: str, backend: str, settings: argparse.Namespace) -> None:
    """Runs each stage that the pipe names, and answers with what it measured."""
    try:
        from model_contenders import Model, Rope

        contender = Rope(backend, settings) if case == "rope" else Model(case, backend, settings)
        pipe.send({})
        while True:
            pipe.send(getattr(contender, pipe.recv())())
    except Exception as error:
        traceback.print_exc()
        pipe.send({"error": repr(error)[:300]})


class Worker:
    def __init__(self, case: str, backend: str, settings: argparse.Namespace) -> None:
        self.row: dict[str, Any] = {"case": case, "backend": backend}
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=work, args=(far_end, case, backend, settings))
        self.process.start()
        far_end.close()

    def collect(self, deadline: float) -> None:
        try:
            ready = self.pipe.poll(max(0, deadline - time.monotonic()))
            self.row |= self.pipe.recv() if ready else {"error": "out of time"}
        except EOFError:
            self.row["error"] = "its process died"
        if "error" in self.row:
            self.process.kill()


def run_stage(stage: str, workers: list[Worker], deadline: float) -> None:
    living = [
        worker for worker in workers if worker.process.is_alive() and "error" not in worker.row
    ]
    for worker in living:
        worker.pipe.send(stage)
    for worker in living:
        worker.collect(deadline)


def measure(workers: list[Worker], seconds: float) -> None:
    start = time.monotonic()
    for worker in workers:
        worker.collect(start + seconds)
    for group in workers[:1], workers[1:]:
        print(f"{time.monotonic() - start:.0f} s: compiling {len(group)}", file=sys.stderr)
        run_stage("compile", group, start + seconds)
    print(f"{time.monotonic() - start:.0f} s: checking and timing", file=sys.stderr)
    run_stage("check", workers, time.monotonic() + 60)
    for worker in workers:
        run_stage("time", [worker], time.monotonic() + 60)


def print_table(rows: list[dict[str, Any]]) -> None:
    baselines = {
        row["case"]: row.get("time_us", {}) for row in rows if row["backend"] == "inductor"
    }
    print("| Case | Backend | us | Speed-up | Error against f32 | Compile, s | Notes |")
    print("|---|---|---|---|---|---|---|")
    for row in rows:
        if "error" in row:
            print(f"| {row['case']} | {row['backend']} | | | | | {row['error']} |")
        for name, us in row.get("time_us", {}).items():
            baseline = baselines[row["case"]].get(name)
            cells = [name, row["backend"], f"{us:.2f}", f"{baseline / us:.2f}x" if baseline else ""]
            cells += [f"{row['errors'][name]:.1e}", f"{row['compile_s']:.1f}", row["notes"][name]]
            print(f"| {' | '.join(cells)} |")
    sys.stdout.flush()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="TORCHVISION-MODEL:BATCH, or rope")
    parser.add_argument("--hone", type=Path, default=DEFAULT_HONE)
    parser.add_argument("--db", type=Path, help="by default an empty one")
    parser.add_argument("--device", default="0", choices=["0", "cpu"])
    parser.add_argument("--pixels", type=int, default=224, help="the image's side")
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 128, 4096])
    parser.add_argument("--candidates", type=int, default=0, help="a problem; 0 for the default")
    parser.add_argument("--seconds", type=float, default=300, help="for all the compiling")
    parser.add_argument("--ablate", action="store_true", help="also with conv and linear alone")
    parser.add_argument("--profile", action="store_true", help="list each kernel in --out")
    parser.add_argument("--out", type=Path, help="JSON Lines, with every layer's kernel and time")
    settings = parser.parse_args()

    bundled = settings.hone.resolve().parent.parent / "lib" / "libhone_client.so"
    if bundled.exists():
        os.environ.setdefault("HONE_LIBRARY", str(bundled))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ |= {"TORCHINDUCTOR_CACHE_DIR": folder, "TORCHINDUCTOR_COMPILE_THREADS": "4"}
        database = settings.db or Path(folder, "hone.db")
        with serving(settings.hone, database, settings.device) as (settings.server, _):
            workers = [
                Worker(case, backend, settings)
                for case in settings.cases
                for backend in ["hone", "inductor"]
                + ["hone-conv"] * (settings.ablate and case != "rope")
            ]
            try:
                measure(workers, settings.seconds)
                print_table([worker.row for worker in workers])
                if settings.profile:
                    for worker in workers:
                        run_stage("profile", [worker], time.monotonic() + 10)
            finally:
                for worker in workers:
                    worker.process.kill()
                if settings.out:
                    settings.out.write_text("".join(f"{json.dumps(w.row)}\n" for w in workers))
    return any("error" in worker.row for worker in workers)


if __name__ == "__main__":
    sys.exit(main())
