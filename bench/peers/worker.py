"""A process that prepares its share of the problems, then measures each when it is told to."""

import importlib
import sys
import time
import traceback
from functools import partial
from multiprocessing.connection import Connection

import torch

from peers.guard import Guard, raise_if_poisoned
from peers.pool import Blame, Job
from peers.timer import Timer
from workloads import Json


def serve(jobs: dict[int, Job], pipe: Connection, blame: Blame, build_until: float) -> None:
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    timer = Timer()
    contenders, guards, steps = {}, {}, {}
    errors: dict[int, Json] = {}

    def fail(index: int) -> Json:
        print(f"{jobs[index].label}: {traceback.format_exc()}", file=sys.stderr, flush=True)
        return {"error": repr(sys.exc_info()[1])[:300]}

    for index, job in jobs.items():
        blame.set(index, "")
        guards[index] = Guard(job.label, job.fatal, partial(blame.set, index))
        module = importlib.import_module(f"peers.{job.stage}")
        contenders[index] = module.Contender(job.problem, guards[index])
        steps[index] = contenders[index].prepare()

    # In turns, so that a limit on building is shared evenly. Every problem gets its first step.
    first_turn = True
    while steps and (first_turn or time.monotonic() < build_until):
        for index in list(steps):
            if not first_turn and time.monotonic() > build_until:
                break
            blame.set(index, "")
            try:
                next(steps[index])
            except StopIteration:
                del steps[index]
            except Exception:
                errors[index] = fail(index)
                del steps[index]
            raise_if_poisoned()
        first_turn = False
    pipe.send({})

    while True:
        index = pipe.recv()
        blame.set(index, "")
        try:
            row = errors.get(index) or contenders[index].measure(timer)
        except Exception:
            row = fail(index)
        raise_if_poisoned()
        pipe.send(row | ({"failed": guards[index].failed} if guards[index].failed else {}))
