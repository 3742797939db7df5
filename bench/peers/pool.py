"""Prepares problems on every core, then, when all cores are quiet, times them one at a time."""

import importlib
import multiprocessing
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from workloads import Json

# Workers are forked from a process that has imported PyTorch but has not touched the GPU.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["torch", "triton"])

ROUNDS, HUNG_SECONDS = 3, 60


@dataclass
class Job:
    stage: str
    label: str
    problem: Json
    # Routes that have killed a worker.
    fatal: list[str] = field(default_factory=list)


class Blame:
    """What a worker is doing, where its parent can still read it after a crash."""

    def __init__(self) -> None:
        self._index = _context.RawValue("i", -1)
        self._route = _context.RawArray("c", 128)
        self._since = _context.RawValue("d", time.monotonic())

    def set(self, index: int, route: str) -> None:
        self._index.value, self._route.value = index, route.encode()  # type: ignore[attr-defined]
        self._since.value = time.monotonic()

    def get(self) -> tuple[int, str]:
        return self._index.value, self._route.value.decode()  # type: ignore[attr-defined]

    def hung(self) -> bool:
        return time.monotonic() - self._since.value > HUNG_SECONDS


def _serve(*arguments: object) -> None:
    importlib.import_module("peers.worker").serve(*arguments)  # The parent needs no PyTorch.


class _Worker:
    def __init__(self, jobs: dict[int, Job], build_until: float) -> None:
        self.blame = Blame()
        self._pipe, far_end = _context.Pipe()
        arguments = jobs, far_end, self.blame, build_until
        self._process = _context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        self.alive = True

    def measure(self, index: int, deadline: float) -> Json | None:
        self.blame.set(index, "")
        self._pipe.send(index)
        return self.reply(deadline)

    def reply(self, deadline: float) -> Json | None:
        """None if the worker has died, has hung or is out of time. It is then stopped."""
        try:
            while not self._pipe.poll(0.2):
                if self.blame.hung() or time.monotonic() > deadline:
                    raise EOFError
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            self.kill()
            self.join()
            return None

    def kill(self) -> None:
        self.alive = False
        self._process.kill()

    def join(self) -> None:
        self._process.join()


def _round(
    pending: dict[int, Job], processes: int, build_seconds: float, deadline: float
) -> Iterator[tuple[int, Json]]:
    """Yields rows. The jobs of a worker that is lost get none, and wait for the next round."""
    began, count = time.monotonic(), min(processes, len(pending))
    shares = [dict(list(pending.items())[first::count]) for first in range(count)]
    workers = [_Worker(share, began + build_seconds) for share in shares]

    def lost(worker: _Worker) -> Iterator[tuple[int, Json]]:
        index, route = worker.blame.get()
        if index < 0 or time.monotonic() > deadline:
            return
        print(f"{pending[index].label}: a worker was lost in {route or 'setup'}", file=sys.stderr)
        if route:
            pending[index].fatal.append(route)
        else:
            yield index, {"error": "crashed or hung its process"}

    try:
        for worker in workers:
            if worker.reply(deadline) is None:
                yield from lost(worker)
        print(f"  prepared in {time.monotonic() - began:.0f} s", file=sys.stderr)
        for place, index in enumerate(pending):
            worker = workers[place % count]
            if worker.alive and time.monotonic() < deadline:
                row = worker.measure(index, deadline)
                yield from lost(worker) if row is None else [(index, row)]
    finally:
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.join()


def measure(
    jobs: list[Job], processes: int, build_seconds: float, cap_seconds: float
) -> Iterator[tuple[int, Json]]:
    """Yields each job's place in `jobs` and its row, for as long as the cap allows."""
    deadline, pending = time.monotonic() + cap_seconds, dict(enumerate(jobs))
    for _ in range(ROUNDS):
        if pending and time.monotonic() < deadline:
            share = max(len(pending), processes) / max(len(jobs), processes)
            for index, row in _round(dict(pending), processes, build_seconds * share, deadline):
                del pending[index]
                yield index, row
