"""The method: a graph of back-to-back launches, each on its own copy of the weights, replayed
after an L2 flush. Weights are thus cold and activations warm, as in inference."""

import math
import statistics
from collections.abc import Sequence

import torch

from peers.case import Route

REPLAYS = 11


class Timer:
    def __init__(self) -> None:
        self.l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
        self._evictor = torch.ones(2 * self.l2_bytes, device="cuda")
        self._stream = torch.cuda.Stream()

    def microseconds(
        self, route: Route, weights: Sequence[torch.Tensor], best_us: float = math.inf
    ) -> float:
        return self.replay(self.capture(route, weights), len(weights), REPLAYS, best_us)

    def capture(self, route: Route, weights: Sequence[torch.Tensor]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        route(weights[0])
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            route(weights[0])
            graph.capture_begin()
            try:
                for w in weights:
                    route(w)
            finally:
                graph.capture_end()
        torch.cuda.synchronize()
        return graph

    def replay(
        self, graph: torch.cuda.CUDAGraph, launches: int, replays: int, best_us: float
    ) -> float:
        """Microseconds a launch. A route far slower than a rival's `best_us` is replayed once."""
        if best_us < math.inf:
            # A graph's first replay also uploads it, which the 20 us allows for.
            first_us = self._median_us(graph, 1) / launches
            if first_us > 2 * best_us + 20:
                return first_us
        return self._median_us(graph, replays) / launches

    def _median_us(self, graph: torch.cuda.CUDAGraph, replays: int) -> float:
        spans = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(replays)]
        for start, end in spans:
            self._evictor.sum()
            start.record()
            graph.replay()
            end.record()
        torch.cuda.synchronize()
        return statistics.median(start.elapsed_time(end) for start, end in spans) * 1e3
