"""Launching a tuned kernel on the caller's stream and memory."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hone._library import Handle, Message, call, encode, reply
from hone.device import Device


@dataclass(frozen=True)
class Tensor:
    """In logical order (N,C,H,W; batch,row,column), with strides that count elements."""

    role: str
    element_bytes: int
    extents: list[int]
    strides: list[int]


class Kernel:
    """Loads a result of `lookup` or `tune`. It must outlive the graphs that capture it.

    Loading and launching make `device` the thread's current one.
    """

    def __init__(self, result: Message, device: Device, scratch_from_caller: bool = False) -> None:
        arguments = encode(device.kind), device.ordinal, encode(result), scratch_from_caller
        self._handle = Handle("hone_kernel_load", "hone_kernel_free", *arguments)
        self.tensors = [Tensor(**tensor) for tensor in reply()]
        self.device = device

    def launch(self, stream: int = 0, **arrays: Any) -> None:
        """Takes, for each role, a PyTorch, CuPy or NumPy array, or a bare address.

        `stream` is a hipStream_t or a cudaStream_t, such as `current_stream().cuda_stream`.
        """
        roles = [tensor.role for tensor in self.tensors]
        if arrays.keys() != set(roles):
            raise ValueError(f"the kernel takes {', '.join(roles)}, not {', '.join(arrays)}")
        self.launch_in_order(stream, [self._address(t, arrays[t.role]) for t in self.tensors])

    def launch_in_order(self, stream: int, addresses: Sequence[int]) -> None:
        """The same with less overhead: one address for each of `tensors`."""
        pointers = (ctypes.c_void_p * len(addresses))(*addresses)
        call("hone_kernel_launch", self._handle, stream, pointers, len(addresses))

    def _address(self, tensor: Tensor, array: Any) -> int:
        if isinstance(array, int):
            return array
        if hasattr(array, "data_ptr"):
            address, on_gpu, strides = array.data_ptr(), array.is_cuda, array.stride()
        else:
            on_gpu = not hasattr(array, "__array_interface__")
            interface = array.__cuda_array_interface__ if on_gpu else array.__array_interface__
            address, strides = interface["data"][0], [s // array.itemsize for s in array.strides]

        if on_gpu == self.device.emulated:
            raise ValueError(f"{tensor.role} is not in the memory of {self.device.kind['product']}")
        wanted = tensor.element_bytes, _runs(tensor.extents, tensor.strides)
        if (array.itemsize, _runs(array.shape, strides)) != wanted:
            raise ValueError(
                f"{tensor.role} has {array.itemsize}-byte elements, shape {list(array.shape)} and "
                f"strides {list(strides)}; the kernel needs {tensor}"
            )
        return int(address)


def _runs(extents: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """Extents and strides with neighbouring axes merged, so that a reshape compares equal."""
    if 0 in extents:
        return [(0, 0)]
    runs: list[tuple[int, int]] = []
    for extent, stride in zip(extents, strides):
        if extent != 1 and runs and runs[-1][1] == extent * stride:
            runs[-1] = (runs[-1][0] * extent, stride)
        elif extent != 1:
            runs.append((extent, stride))
    return runs
