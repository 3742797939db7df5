"""The method: a graph of back-to-back launches, each on its own copy of the weights, replayed
after an L2 flush. Weights are thus cold and activations warm, as in inference."""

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
        self, route: Route, weights: Sequence[torch.Tensor], replays: int = REPLAYS
    ) -> float:
        return self.replay(self.capture(route, weights), replays) / len(weights)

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

    def replay(self, graph: torch.cuda.CUDAGraph, replays: int = REPLAYS) -> float:
        """The median microseconds of the whole graph."""
        spans = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(replays)]
        for start, end in spans:
            self._evictor.sum()
            start.record()
            graph.replay()
            end.record()
        torch.cuda.synchronize()
        return statistics.median(start.elapsed_time(end) for start, end in spans) * 1e3
