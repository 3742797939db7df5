"""Folded weights, prepared once and again whenever the parameters behind them change."""

import functools
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Graph, Node, map_arg

from hone.torch.launch import ALIGNMENT_BYTES
from hone.torch.layers import Constant


class Weights:
    """Dynamo passes parameters as inputs, and reuses one graph for every instance of a model."""

    def __init__(self, graph: Graph, constants: list[Constant]) -> None:
        self._indices = {node: i for i, node in enumerate(graph.find_nodes(op="placeholder"))}
        self._constants = constants
        # The inputs that the constants read, known once they have been prepared.
        self._sources: set[int] = set()
        self._prepared: dict[tuple[int, ...], tuple[object, list[torch.Tensor]]] = {}

    def __call__(self, inputs: Sequence[Any]) -> list[torch.Tensor]:
        instance, state = self._identify(inputs)
        known, tensors = self._prepared.get(instance, (None, []))
        if known == state:
            return tensors
        tensors = self._prepare(inputs)
        instance, state = self._identify(inputs)
        if known is None:
            for index in self._sources:
                weakref.finalize(inputs[index], self._prepared.pop, instance, None)
        self._prepared[instance] = state, tensors
        return tensors

    def _identify(self, inputs: Sequence[Any]) -> tuple[tuple[int, ...], object]:
        parameters = [inputs[index] for index in self._sources]
        state = [(p.data_ptr(), 0 if p.is_inference() else p._version) for p in parameters]
        return tuple(map(id, parameters)), state

    def _prepare(self, inputs: Sequence[Any]) -> list[torch.Tensor]:
        @functools.cache
        def get(node: Node) -> Any:
            if not callable(node.target):
                self._sources.add(self._indices[node])
                return inputs[self._indices[node]]
            return node.target(*map_arg(node.args, get), **map_arg(node.kwargs, get))

        # `.data` shares the memory without keeping the parameter alive, which would keep the entry.
        tensors = [constant(get).data for constant in self._constants]
        tensors = [t.clone() if t.data_ptr() % ALIGNMENT_BYTES else t for t in tensors]
        # The kernels are told that nothing ahead of them on the stream writes these.
        for device in {tensor.device for tensor in tensors if tensor.is_cuda}:
            torch.cuda.synchronize(device)
        return tensors
