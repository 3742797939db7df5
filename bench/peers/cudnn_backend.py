"""As much of cuDNN's graph API (cudnn_graph.h) as a fused convolution needs."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import byref, c_bool, c_double, c_float, c_int, c_int64, c_void_p
from enum import Enum, IntEnum
from typing import Any


class Kind(IntEnum):
    """cudnnBackendDescriptorType_t"""

    POINTWISE = 0
    CONVOLUTION = 1
    ENGINE = 2
    ENGINECFG = 3
    ENGINEHEUR = 4
    EXECUTION_PLAN = 5
    OPERATION_CONVOLUTION_FORWARD = 10
    OPERATION_POINTWISE = 13
    OPERATIONGRAPH = 15
    VARIANT_PACK = 16
    TENSOR = 17


# cudnnBackendAttributeType_t, each with its C type.
_HANDLE, _DATA_TYPE, _BOOLEAN, _INT64 = (0, c_void_p), (1, c_int), (2, c_bool), (3, c_int64)
_FLOAT, _DOUBLE, _POINTER, _DESCRIPTOR = (4, c_float), (5, c_double), (6, c_void_p), (15, c_void_p)


class Attribute(Enum):
    """cudnnBackendAttributeName_t, each with its type."""

    POINTWISE_MODE = 0, (14, c_int)
    POINTWISE_MATH_PREC = 1, _DATA_TYPE
    POINTWISE_RELU_LOWER_CLIP = 3, _DOUBLE
    POINTWISE_RELU_UPPER_CLIP = 4, _DOUBLE
    POINTWISE_SWISH_BETA = 8, _DOUBLE
    CONVOLUTION_COMP_TYPE = 100, _DATA_TYPE
    CONVOLUTION_CONV_MODE = 101, (7, c_int)
    CONVOLUTION_DILATIONS = 102, _INT64
    CONVOLUTION_FILTER_STRIDES = 103, _INT64
    CONVOLUTION_POST_PADDINGS = 104, _INT64
    CONVOLUTION_PRE_PADDINGS = 105, _INT64
    CONVOLUTION_SPATIAL_DIMS = 106, _INT64
    ENGINEHEUR_MODE = 200, (8, c_int)
    ENGINEHEUR_OPERATION_GRAPH = 201, _DESCRIPTOR
    ENGINEHEUR_RESULTS = 202, _DESCRIPTOR
    ENGINECFG_ENGINE = 300, _DESCRIPTOR
    EXECUTION_PLAN_HANDLE = 400, _HANDLE
    EXECUTION_PLAN_ENGINE_CONFIG = 401, _DESCRIPTOR
    EXECUTION_PLAN_WORKSPACE_SIZE = 402, _INT64
    OPERATION_CONVOLUTION_FORWARD_ALPHA = 700, _FLOAT
    OPERATION_CONVOLUTION_FORWARD_BETA = 701, _FLOAT
    OPERATION_CONVOLUTION_FORWARD_CONV_DESC = 702, _DESCRIPTOR
    OPERATION_CONVOLUTION_FORWARD_W = 703, _DESCRIPTOR
    OPERATION_CONVOLUTION_FORWARD_X = 704, _DESCRIPTOR
    OPERATION_CONVOLUTION_FORWARD_Y = 705, _DESCRIPTOR
    OPERATION_POINTWISE_PW_DESCRIPTOR = 750, _DESCRIPTOR
    OPERATION_POINTWISE_XDESC = 751, _DESCRIPTOR
    OPERATION_POINTWISE_BDESC = 752, _DESCRIPTOR
    OPERATION_POINTWISE_YDESC = 753, _DESCRIPTOR
    OPERATION_POINTWISE_ALPHA1 = 754, _FLOAT
    OPERATION_POINTWISE_ALPHA2 = 755, _FLOAT
    OPERATIONGRAPH_HANDLE = 800, _HANDLE
    OPERATIONGRAPH_OPS = 801, _DESCRIPTOR
    TENSOR_BYTE_ALIGNMENT = 900, _INT64
    TENSOR_DATA_TYPE = 901, _DATA_TYPE
    TENSOR_DIMENSIONS = 902, _INT64
    TENSOR_STRIDES = 903, _INT64
    TENSOR_UNIQUE_ID = 906, _INT64
    TENSOR_IS_VIRTUAL = 907, _BOOLEAN
    VARIANT_PACK_UNIQUE_IDS = 1000, _INT64
    VARIANT_PACK_DATA_POINTERS = 1001, _POINTER
    VARIANT_PACK_WORKSPACE = 1003, _POINTER
    ENGINE_GLOBAL_INDEX = 1301, _INT64
    ENGINE_NUMERICAL_NOTE = 1303, (11, c_int)
    ENGINE_BEHAVIOR_NOTE = 1305, (19, c_int)


class NotSupported(RuntimeError):
    """cuDNN's ordinary answer for an engine or a graph that does not fit."""


@functools.cache
def _library() -> ctypes.CDLL:
    # By this name the loader returns the copy that PyTorch has loaded.
    library = ctypes.CDLL("libcudnn.so.9")
    library.cudnnGetErrorString.restype = ctypes.c_char_p
    return library


def call(function: str, *arguments: object) -> None:
    if status := getattr(_library(), function)(*arguments):
        detail = ctypes.create_string_buffer(512)
        _library().cudnnGetLastErrorString(detail, ctypes.c_size_t(len(detail)))
        name = _library().cudnnGetErrorString(status).decode()
        error = NotSupported if status // 1000 == 3 else RuntimeError
        raise error(f"{function}: {name}: {detail.value.decode(errors='replace')}")


@functools.cache
def handle() -> c_void_p:
    made = c_void_p()
    call("cudnnCreate", byref(made))
    return made


class Descriptor:
    def __init__(self, kind: Kind, **attributes: Any) -> None:
        """Sets and finalises `attributes`, each named as in Attribute, less the kind's own name.
        With none, the descriptor is left for cuDNN to fill."""
        self.pointer, self._kind = c_void_p(), kind
        self._destroy = _library().cudnnBackendDestroyDescriptor
        # cuDNN may refer to the descriptors among these for as long as this one lives.
        self._sources: object = attributes
        call("cudnnBackendCreateDescriptor", kind, byref(self.pointer))
        for name, value in attributes.items():
            values = value if isinstance(value, Sequence) else [value]
            code, type_code, array = self._array(name, values)
            count = c_int64(len(values))
            call("cudnnBackendSetAttribute", self.pointer, code, type_code, count, array)
        if attributes:
            call("cudnnBackendFinalize", self.pointer)

    def __del__(self) -> None:
        self._destroy(self.pointer)

    def numbers(self, name: str, limit: int = 1) -> list[int]:
        return self._get(name, [0] * limit)

    def count(self, name: str) -> int:
        code, type_code, _ = self._array(name, [])
        room, count = c_int64(0), c_int64()
        call("cudnnBackendGetAttribute", self.pointer, code, type_code, room, byref(count), None)
        return count.value

    def descriptors(self, name: str, kind: Kind, limit: int = 1) -> list["Descriptor"]:
        blanks = [Descriptor(kind) for _ in range(limit)]
        for blank in blanks:
            blank._sources = self
        return blanks[: len(self._get(name, blanks))] if blanks else []

    def _array(self, name: str, values: Sequence[Any]) -> tuple[int, int, Any]:
        code, (type_code, c_type) = Attribute[f"{self._kind.name}_{name.upper()}"].value
        plain = [value.pointer if isinstance(value, Descriptor) else value for value in values]
        return code, type_code, (c_type * len(plain))(*plain)

    def _get(self, name: str, blanks: Sequence[Any]) -> list[int]:
        code, type_code, array = self._array(name, blanks)
        room, count = c_int64(len(blanks)), c_int64()
        call("cudnnBackendGetAttribute", self.pointer, code, type_code, room, byref(count), array)
        return list(array[: count.value])
