"""hone::launch, the operator that stands for a layer in the graph that Inductor compiles."""

import itertools
import weakref

import torch
from torch.fx import Node

from hone import Kernel
from hone.torch.layers import Layer
from hone.torch.nodes import has_strides, value

ALIGNMENT_BYTES = 16

_launches: weakref.WeakValueDictionary[int, "Launch"] = weakref.WeakValueDictionary()
_numbers = itertools.count()


class Launch:
    """Graphs name it by number, because an operator's arguments cannot be Python objects."""

    kernel: Kernel

    def __init__(self, layer: Layer) -> None:
        self.number = next(_numbers)
        # What the kernel needs of each tensor. Prepared constants are right as they are.
        self.strides = [_strides(layer, role) for role in layer.tensors]
        _launches[self.number] = self

    def __call__(self, tensors: list[torch.Tensor], output: torch.Tensor) -> None:
        arguments = [*map(_conforming, tensors, self.strides), output]
        if (last := self.kernel.tensors[-1]).role == "scratch":
            arguments.append(output.new_empty(last.extents, dtype=torch.uint8))
        addresses = [tensor.data_ptr() for tensor in arguments]
        if output.is_cuda:
            with torch.cuda.device(output.device.index):
                stream = torch.cuda.current_stream(output.device.index).cuda_stream
                self.kernel.launch_in_order(stream, addresses)
        else:
            self.kernel.launch_in_order(0, addresses)


def _strides(layer: Layer, role: str) -> list[int] | None:
    node = layer.tensors[role]
    if not isinstance(node, Node):
        return None
    if "conv" not in layer.operation or role.startswith("operand"):
        return list(value(node).stride())
    _, c, h, w = value(node).shape
    last = layer.operation["conv"]["layout"] == "NHWC"
    return [h * w * c, 1, w * c, c] if last else [c * h * w, h * w, w, 1]


def _conforming(tensor: torch.Tensor, strides: list[int] | None) -> torch.Tensor:
    """Addresses are known only now: a caller may pass a slice that starts anywhere."""
    if strides is None or (
        tensor.data_ptr() % ALIGNMENT_BYTES == 0 and has_strides(tensor, strides)
    ):
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


def _allocate(
    _: int, tensors: list[torch.Tensor], size: list[int], stride: list[int]
) -> torch.Tensor:
    return tensors[0].new_empty_strided(size, stride)


def _launch(
    number: int, tensors: list[torch.Tensor], size: list[int], stride: list[int]
) -> torch.Tensor:
    output = _allocate(number, tensors, size, stride)
    _launches[number](tensors, output)
    return output


# The output's shape is among the arguments so that it is part of the key of Inductor's cache.
torch.library.define(
    "hone::launch",
    "(int number, Tensor[] tensors, int[] size, int[] stride) -> Tensor",
    tags=(torch.Tag.needs_exact_strides,),
)
torch.library.impl("hone::launch", ("cpu", "cuda"), _launch)
torch.library.register_fake("hone::launch", _allocate)
