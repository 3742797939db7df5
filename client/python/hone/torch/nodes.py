"""Questions about the nodes of a functional ATen graph."""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten

# Gives a constant node's value.
Evaluate = Callable[[Node], torch.Tensor]


def value(node: Node) -> torch.Tensor:
    """A fake tensor with the node's shape, strides, type and device."""
    return node.meta["val"]


def is_tensor(node: object) -> bool:
    """Whether it is a node that gives one tensor, of a known shape."""
    found = node.meta.get("val") if isinstance(node, Node) else None
    return isinstance(found, torch.Tensor) and all(isinstance(size, int) for size in found.shape)


def arguments(node: Node) -> dict[str, Any]:
    """By name, with the defaults filled in."""
    assert isinstance(node.target, torch._ops.OpOverload)
    parameters = node.target._schema.arguments
    named = {parameter.name: parameter.default_value for parameter in parameters}
    return named | dict(zip(named, node.args)) | dict(node.kwargs)


def only_user(node: Node) -> Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


def has_strides(tensor: torch.Tensor, strides: Sequence[int]) -> bool:
    """The stride of an axis of one element means nothing."""
    return all(size == 1 or a == b for size, a, b in zip(tensor.shape, tensor.stride(), strides))


def is_channels_last(tensor: torch.Tensor) -> bool:
    return tensor.dim() == 4 and tensor.is_contiguous(memory_format=torch.channels_last)


def constants(graph: Graph, parameters: Collection[int]) -> set[Node]:
    """The nodes that follow from the inputs at these indices alone."""
    inputs = graph.find_nodes(op="placeholder")
    written = {
        node.args[0] for node in graph.find_nodes(op="call_function", target=aten.copy_.default)
    }
    found = {inputs[index] for index in parameters} - written
    for node in graph.nodes:
        sources = node.all_input_nodes
        if _is_pure(node) and sources and found.issuperset(sources):
            found.add(node)
    return found


def _is_pure(node: Node) -> bool:
    target = node.target
    return target is operator.getitem or (
        isinstance(target, torch._ops.OpOverload)
        and target.namespace == "aten"
        and not target._schema.is_mutable
        and torch.Tag.nondeterministic_seeded not in target.tags
    )
