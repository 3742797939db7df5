#!/usr/bin/env python3
"""Launches served plans from the gRPC reply alone, and compares each output with PyTorch's.

Uses grpcio and cuda-bindings, and nothing of Hone's client library.
"""

import argparse
import copy
import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
import torch
from cuda.bindings import driver as cu
from google.protobuf import descriptor_pb2, json_format, message_factory

import workloads
from peers.case import Case
from workloads import Json

TOLERANCES = {torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 1e-2}
TENSOR_OPS = "BIAS", "ADD"


def connect(address: str, descriptors: Path) -> Callable[[Json], Any]:
    """Returns a function from a problem to its plan."""
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptors.read_bytes()).file
    messages = message_factory.GetMessages(files)
    request, result = messages["hone.v1.LookupRequest"], messages["hone.v1.Result"]
    lookup = grpc.insecure_channel(address).unary_unary(
        "/hone.v1.Autotuner/Lookup", request.SerializeToString, result.FromString
    )

    def plan(problem: Json) -> Any:
        asked = {"problem": problem, "include": {"codeObject": True}}
        reply = lookup(json_format.ParseDict(asked, request()), timeout=10)
        if not reply.HasField("record"):
            raise LookupError("the daemon has no record of it")
        return reply.record.plan

    return plan


def call(function: Callable[..., Any], *arguments: object) -> Any:
    status, *values = function(*arguments)
    if status != cu.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__}: {status!r}")
    return values[0] if values else None


def tensor_map(spec: Any, address: int) -> Any:
    element = f"CU_TENSOR_MAP_DATA_TYPE_UINT{8 * spec.element_bytes}"
    head = (
        getattr(cu.CUtensorMapDataType, element),
        len(spec.extents),
        address,
        [cu.cuuint64_t(extent) for extent in spec.extents],
        [cu.cuuint64_t(stride) for stride in spec.strides_bytes],
    )
    tail = (
        [cu.cuuint32_t(stride) for stride in spec.element_strides],
        cu.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        cu.CUtensorMapSwizzle([0, 32, 64, 128].index(spec.swizzle_bytes)),
        cu.CUtensorMapL2promotion([0, 64, 128, 256].index(spec.l2_promotion_bytes)),
        cu.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )
    if not spec.HasField("im2col"):
        return call(cu.cuTensorMapEncodeTiled, *head, [cu.cuuint32_t(n) for n in spec.box], *tail)
    window = spec.im2col
    corners = list(window.lower_corner), list(window.upper_corner)
    sizes = window.channels_per_pixel, window.pixels_per_column
    return call(cu.cuTensorMapEncodeIm2col, *head, *corners, *sizes, *tail)


def configure(function: Any, launch: Any) -> Any:
    limits, ids = cu.CUfunction_attribute, cu.CUlaunchAttributeID
    shared = limits.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    call(cu.cuFuncSetAttribute, function, shared, launch.shared_bytes)
    overlap = cu.CUlaunchAttribute()
    overlap.id = ids.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
    overlap.value.programmaticStreamSerializationAllowed = int(launch.dependent_launch)
    attributes = [overlap]
    if launch.cluster_blocks:
        any_size = limits.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED
        call(cu.cuFuncSetAttribute, function, any_size, 1)
        cluster = cu.CUlaunchAttribute()
        cluster.id = ids.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
        size = cluster.value.clusterDim
        size.x, size.y, size.z = launch.cluster_blocks, 1, 1
        attributes.append(cluster)
    config, grid, block = cu.CUlaunchConfig(), launch.grid, launch.block
    config.gridDimX, config.gridDimY, config.gridDimZ = grid.x, grid.y, grid.z
    config.blockDimX, config.blockDimY, config.blockDimZ = block.x, block.y, block.z
    config.sharedMemBytes = launch.shared_bytes
    config.hStream = cu.CUstream(torch.cuda.current_stream().cuda_stream)
    config.attrs, config.numAttrs = attributes, len(attributes)
    return config


def run(plan: Any, buffers: dict[str, torch.Tensor]) -> None:
    module = call(cu.cuModuleLoadData, plan.code_object)
    for launch in plan.launches:
        values, places = [], []
        for argument in launch.arguments:
            address = buffers[argument.role].data_ptr()
            if argument.HasField("tensor_map"):
                values.append(tensor_map(argument.tensor_map, address))
                places.append(values[-1].getPtr())
            else:
                values.append(ctypes.c_void_p(address))
                places.append(ctypes.addressof(values[-1]))
        parameters = (ctypes.c_void_p * len(places))(*places)
        function = call(cu.cuModuleGetFunction, module, launch.entry.encode())
        config = configure(function, launch)
        call(cu.cuLaunchKernelEx, config, function, ctypes.addressof(parameters), 0)
    torch.cuda.synchronize()
    call(cu.cuModuleUnload, module)


def check(problem: Json, plan: Any) -> None:
    case = Case(problem)
    operands = [case.bias if op == "BIAS" else case.residual for op in case.ops if op in TENSOR_OPS]
    buffers = {f"operand{place}": tensor for place, tensor in enumerate(operands)} | {
        "input": case.x,
        "weight": case.weight,
        "output": case.output.fill_(torch.nan),
        "scratch": torch.full([plan.scratch_bytes], 0xFF, dtype=torch.uint8, device="cuda"),
        "state": torch.zeros(plan.state_bytes, dtype=torch.uint8, device="cuda"),
    }
    torch.cuda.synchronize()  # The plan takes the weights to be constant.
    run(plan, buffers)
    wide = copy.copy(case)
    wide.x, wide.weight = case.x.float(), case.weight.float()
    bound = TOLERANCES[case.dtype]
    torch.testing.assert_close(case.output.float(), wide.expected(), rtol=bound, atol=bound)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("descriptors", type=Path, help="the API as a FileDescriptorSet")
    parser.add_argument("workloads", nargs="+", type=workloads.find)
    args = parser.parse_args()
    torch.backends.cudnn.enabled = torch.backends.cuda.matmul.allow_tf32 = False
    plan = connect(args.address, args.descriptors)
    lines = [line for path in args.workloads for line in workloads.read(path)]
    failed = 0
    for line in lines:
        try:
            check(line.problem, plan(line.problem))
        except Exception as error:
            failed += 1
            print(f"{line.name}: {error!r}"[:600], file=sys.stderr)
    print(f"{len(lines) - failed} of {len(lines)} plans launched from the reply match PyTorch")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
