"""The two sides of models.py. Each method is one stage, and returns what it measured."""

import argparse
import copy
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.config
import torchvision

import hone
import hone.torch

Row = dict[str, Any]


def relative_error(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((got.float() - want).norm() / want.norm())


class Contender:
    def __init__(self, backend: str, settings: argparse.Namespace) -> None:
        self.backend, self.settings = backend, settings
        self.device = "cpu" if settings.device == "cpu" else "cuda"
        self.graph: torch.cuda.CUDAGraph | None = None
        self.replayed: Any = None
        torch.manual_seed(0)
        torch.set_grad_enabled(False)
        torch.set_num_threads(2)
        torch.backends.cudnn.allow_tf32 = False
        torch._inductor.config.freezing = backend == "inductor"

    def microseconds(self, run: Callable[[], object]) -> float:
        """Of one replay of `run` as a graph: the median of nine batches of twenty."""
        if self.device == "cpu":
            return timeit.timeit(run, number=1) * 1e6
        run()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.replayed = run()
        events = [torch.cuda.Event(enable_timing=True) for _ in range(10)]
        for event in events:
            for _ in range(20):
                self.graph.replay()
            event.record()
        torch.cuda.synchronize()
        return statistics.median(a.elapsed_time(b) for a, b in zip(events, events[1:])) * 1e3 / 20

    def profile(self) -> Row:
        if self.graph is None:
            return {}
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            self.graph.replay()
            torch.cuda.synchronize()
        events = [event for event in profile.events() if event.device_type.name == "CUDA"]
        return {"kernels": [(e.name[:60], e.time_range.start, e.time_range.end) for e in events]}


class Model(Contender):
    def __init__(self, case: str, backend: str, settings: argparse.Namespace) -> None:
        super().__init__(backend, settings)
        name, batch = case.split(":")
        self.name = f"{name}, batch {batch}"
        self.results: list[hone.Message] = []
        model = torchvision.models.get_model(name)
        # With untrained statistics the activations die out, and any output would look right.
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = None
                module.bias.uniform_(0, 1)
        model(torch.randn(2, 3, settings.pixels, settings.pixels))
        form = {"dtype": torch.float16, "memory_format": torch.channels_last}
        self.model = model.eval().to(self.device, **form)
        self.image = torch.randn(int(batch), 3, settings.pixels, settings.pixels).to(
            self.device, **form
        )

    def compile(self) -> Row:
        if self.backend == "inductor":
            self.compiled = torch.compile(self.model)
        else:
            options = {
                "server": self.settings.server,
                "emulator": "cpu" * (self.device == "cpu"),
                "request": {"candidates": self.settings.candidates},
                "on_results": self.results.extend,
            }
            if self.backend == "hone-conv":
                options["layers"] = ["conv", "linear"]
            self.compiled = torch.compile(self.model, backend=hone.torch.backend, options=options)
        start = time.monotonic()
        self.replayed = self.compiled(self.image).cpu()
        return {"compile_s": time.monotonic() - start, "layers": list(map(_summary, self.results))}

    def check(self) -> Row:
        self.want = copy.deepcopy(self.model).float()(self.image.float())
        note = f"eager f16 errs {relative_error(self.model(self.image), self.want):.1e}"
        if self.results:
            times = [_summary(result)["time_us"] for result in self.results if "record" in result]
            note += f"; {len(times)} of {len(self.results)} layers, {sum(times):.0f} us timed alone"
        return {"notes": {self.name: note}}

    def time(self) -> Row:
        us = self.microseconds(lambda: self.compiled(self.image))
        error = relative_error(self.replayed.to(self.device), self.want)
        return {"time_us": {self.name: us}, "errors": {self.name: error}}


def _summary(result: hone.Message) -> Row:
    record = result.get("record", {})
    winner = record.get("winner", {})
    return {
        "problem": record.get("problem", result["label"]),
        "kernel": f"{winner.get('family')} {winner.get('config')}",
        "time_us": winner.get("timing", {}).get("timeUs", 0),
        "failure": result.get("failure"),
    }


def rotated(
    x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    c, s = cos[positions].unsqueeze(1), sin[positions].unsqueeze(1)
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * c - second * s, second * c + first * s], dim=-1)


class Rope(Contender):
    """Sixteen launches a graph, each on its own tensors, so that the longest come from memory."""

    HEADS, HEAD_DIM, POSITIONS, LAUNCHES = 32, 128, 8192, 16

    def __init__(self, backend: str, settings: argparse.Namespace) -> None:
        super().__init__(backend, settings)
        angles = torch.rand(self.POSITIONS, self.HEAD_DIM // 2) * 6.28
        self.tables = [table.half().to(self.device) for table in (angles.cos(), angles.sin())]
        self.routes: dict[int, Callable[..., torch.Tensor]] = {}

    def _inputs(self, tokens: int) -> list[torch.Tensor]:
        x = torch.randn(1, self.HEADS, tokens, self.HEAD_DIM, device=self.device).half()
        return [x, *self.tables, torch.arange(100, 100 + tokens, device=self.device)[None]]

    def _tuned(self, tokens: int) -> Callable[..., torch.Tensor]:
        shape = {"batch": 1, "heads": self.HEADS, "seq": tokens, "headDim": self.HEAD_DIM}
        problem = {"dtype": "F16", "rope": shape | {"maxPositions": self.POSITIONS}}
        [device] = hone.devices(self.settings.device)
        [result] = hone.connect(self.settings.server).tune([problem], device)
        kernel = hone.Kernel(result, device)

        def run(
            x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, positions: torch.Tensor
        ) -> torch.Tensor:
            y = torch.empty_like(x)
            stream = torch.cuda.current_stream().cuda_stream if x.is_cuda else 0
            kernel.launch(stream, input=x, cos=cos, sin=sin, positions=positions, output=y)
            return y

        return run

    def compile(self) -> Row:
        start = time.monotonic()
        for tokens in self.settings.tokens:
            own = self.backend == "hone"
            self.routes[tokens] = (
                self._tuned(tokens) if own else torch.compile(rotated, dynamic=False)
            )
            self.routes[tokens](*self._inputs(tokens))
        return {"compile_s": time.monotonic() - start}

    def check(self) -> Row:
        errors = {}
        for tokens, route in self.routes.items():
            x, cos, sin, positions = self._inputs(tokens)
            want = rotated(x.float(), cos.float(), sin.float(), positions)
            errors[f"rope, {tokens} tokens"] = relative_error(route(x, cos, sin, positions), want)
        return {"errors": errors}

    def time(self) -> Row:
        times, notes = {}, {}
        for tokens in self.routes:
            name = f"rope, {tokens} tokens"
            times[name] = self._time(tokens)
            moved_bytes = 2 * tokens * self.HEAD_DIM * (2 * self.HEADS + 1)
            notes[name] = f"{moved_bytes / times[name] / 1e3:.0f} GB/s"
        self.graph = None
        return {"time_us": times, "notes": notes}

    def _time(self, tokens: int) -> float:
        batch = [self._inputs(tokens) for _ in range(self.LAUNCHES)]
        return self.microseconds(lambda: [self.routes[tokens](*one) for one in batch]) / len(batch)
