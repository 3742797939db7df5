"""A strict peer: cuBLASLt, with every algorithm that its heuristics offer tried.

An epilogue that cuBLASLt cannot fuse follows as one Triton kernel.
"""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import ExitStack
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import torch

from peers.case import Case, Route
from peers.epilogue import finish_fused
from peers.guard import Guard
from peers.search import fastest
from peers.timer import Timer
from workloads import Json

# The constants of cublasLt.h.
DATA_TYPES = {torch.float32: 0, torch.float16: 2, torch.bfloat16: 14}
COMPUTE_32F = 68
TRANSA, TRANSB, EPILOGUE, BIAS_POINTER = 3, 4, 7, 8
BATCH_COUNT, BATCH_STRIDE, MAX_WORKSPACE = 5, 6, 1
EPILOGUES = {(): 1, ("RELU",): 2, ("BIAS",): 4, ("BIAS", "RELU"): 6, ("BIAS", "GELU"): 36}

MAX_ALGORITHMS, WORKSPACE_BYTES = 64, 128 << 20


class HeuristicResult(ctypes.Structure):
    _fields_ = [
        ("algorithm", c_uint64 * 8),
        ("workspace_bytes", c_size_t),
        ("status", c_int),
        ("waves", c_float),
        ("reserved", c_int * 4),
    ]


@functools.cache
def _library() -> ctypes.CDLL:
    # By this name the loader returns the copy that PyTorch has loaded.
    library = ctypes.CDLL(f"libcublasLt.so.{str(torch.version.cuda).split('.')[0]}")
    library.cublasLtGetStatusString.restype = ctypes.c_char_p
    return library


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_library(), f"cublasLt{function}")(*arguments):
        cause = _library().cublasLtGetStatusString(status).decode()
        raise RuntimeError(f"cublasLt{function}: {cause}")


@functools.cache
def _handle() -> c_void_p:
    made = c_void_p()
    _call("Create", byref(made))
    return made


def _create(
    owner: ExitStack, kind: str, attributes: dict[int, Any], *arguments: object
) -> c_void_p:
    made = c_void_p()
    _call(f"{kind}Create", byref(made), *arguments)
    owner.callback(_call, f"{kind}Destroy", made)
    for name, value in attributes.items():
        _call(f"{kind}SetAttribute", made, name, byref(value), c_size_t(ctypes.sizeof(value)))
    return made


def as_gemm(case: Case) -> Json:
    """The row-major product that the problem is. In NCHW the weights are its A."""
    if case.gemm:
        return case.gemm | {"weightIsA": False}
    (batch, k, height, width), channels = case.conv["input"], case.conv["weight"][0]
    if case.conv["layout"] == "NHWC" or height * width == 1:
        sizes = {"batch": 1, "m": batch * height * width, "n": channels, "k": k}
        return sizes | {"transA": False, "transB": True, "weightIsA": False}
    sizes = {"batch": batch, "m": channels, "n": height * width, "k": k}
    return sizes | {"transA": False, "transB": False, "weightIsA": True}


class Matmul:
    """cuBLASLt is column-major, so it is asked for the transposed product, B'A'."""

    def __init__(self, owner: ExitStack, case: Case, fuse: bool) -> None:
        self._owner, self._case, self._fuse = owner, case, fuse
        self._gemm = g = as_gemm(case)
        m, n, k = g["m"], g["n"], g["k"]
        ops = case.ops if fuse else []
        self._beta = c_float("ADD" in ops)
        attributes: dict[int, Any] = {
            TRANSA: c_int(g["transB"]),
            TRANSB: c_int(g["transA"]),
            EPILOGUE: c_int(EPILOGUES[tuple(op for op in ops if op != "ADD")]),
        }
        if "BIAS" in ops:
            attributes[BIAS_POINTER] = c_void_p(case.bias.data_ptr())
        scale_type = DATA_TYPES[torch.float32]
        self._operation = _create(owner, "MatmulDesc", attributes, COMPUTE_32F, scale_type)
        self._a = self._layout(*((k, m) if g["transA"] else (m, k)), broadcast=g["weightIsA"])
        self._b = self._layout(*((n, k) if g["transB"] else (k, n)))
        self._output = self._layout(m, n)

    def _layout(self, rows: int, columns: int, broadcast: bool = False) -> c_void_p:
        """Of a packed row-major matrix."""
        batch, stride = self._gemm["batch"], 0 if broadcast else rows * columns
        batched = {BATCH_COUNT: c_int(batch), BATCH_STRIDE: c_int64(stride)} if batch > 1 else {}
        shape = DATA_TYPES[self._case.dtype], c_uint64(columns), c_uint64(rows), c_int64(columns)
        return _create(self._owner, "MatrixLayout", batched, *shape)

    def algorithms(self) -> list[HeuristicResult]:
        limit = {MAX_WORKSPACE: c_uint64(WORKSPACE_BYTES)}
        preference = _create(self._owner, "MatmulPreference", limit)
        results, count = (HeuristicResult * MAX_ALGORITHMS)(), c_int()
        problem = self._operation, self._b, self._a, self._output, self._output
        answer = MAX_ALGORITHMS, results, byref(count)
        _call("MatmulAlgoGetHeuristic", _handle(), *problem, preference, *answer)
        return [result for result in results[: count.value] if result.status == 0]

    def run(
        self, result: HeuristicResult, workspace: torch.Tensor, w: torch.Tensor
    ) -> torch.Tensor:
        case = self._case
        a, b = (w, case.x) if self._gemm["weightIsA"] else (case.x, w)
        c = case.residual if self._beta.value else case.output
        _call(
            "Matmul",
            *(_handle(), self._operation, byref(c_float(1))),
            *(c_void_p(b.data_ptr()), self._b, c_void_p(a.data_ptr()), self._a),
            *(byref(self._beta), c_void_p(c.data_ptr()), self._output),
            *(c_void_p(case.output.data_ptr()), self._output, byref(result.algorithm)),
            *(c_void_p(workspace.data_ptr()), c_size_t(workspace.nbytes)),
            c_void_p(torch.cuda.current_stream().cuda_stream),
        )
        return finish_fused(case, case.output) if case.ops and not self._fuse else case.output


def can_fuse(case: Case) -> bool:
    """A bias runs along the output's rows only, and the residual is added before the activation."""
    known = tuple(op for op in case.ops if op != "ADD") in EPILOGUES
    in_order = "ADD" not in case.ops or set(case.ops[: case.ops.index("ADD")]) <= {"BIAS"}
    return known and in_order and not ("BIAS" in case.ops and as_gemm(case)["weightIsA"])


class Contender:
    def __init__(self, problem: Json, guard: Guard) -> None:
        self._problem, self._guard = problem, guard
        torch.backends.cudnn.enabled = False  # The check needs none of its slow start.

    def prepare(self) -> Iterator[None]:
        self._warm()
        yield

    def _warm(self) -> None:
        with ExitStack() as owner:
            case = Case(self._problem)
            case.expected()
            for name, route in self._routes(owner, case).items():
                self._guard(name, route, case.weight)

    def measure(self, timer: Timer) -> Json:
        with ExitStack() as owner:
            case = Case(self._problem)
            return fastest(case, self._routes(owner, case), timer, self._guard)

    def _routes(self, owner: ExitStack, case: Case) -> dict[str, Route]:
        workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device="cuda")
        for fuse in [True, False] if can_fuse(case) else [False]:
            matmul, name = Matmul(owner, case, fuse), "fused" if fuse else "triton"
            if results := self._guard(name, matmul.algorithms):
                return {
                    f"{name}#{rank}": functools.partial(matmul.run, result, workspace)
                    for rank, result in enumerate(results)
                }
        return {}
