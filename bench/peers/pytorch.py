"""The peer: the fastest way that PyTorch offers to compute a problem (cuDNN, cuBLAS, ATen, Triton).

`us` is for the whole problem and `bare_us` for the operator alone, its epilogue left out.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch

from peers.case import Case, Route
from peers.epilogue import finish_fused
from peers.guard import Guard
from peers.search import time_each
from peers.timer import Timer
from workloads import Json, is_depthwise, is_matmul, is_pointwise

# Takes the weights and, optionally, the bias.
Operator = Callable[..., torch.Tensor]


def _without_cudnn(case: Case, w: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    with torch.backends.cudnn.flags(enabled=False):
        return case.operator(w, bias)


def _as_matmul(
    case: Case, w: torch.Tensor, bias: torch.Tensor | None = None, product: Operator = torch.addmm
) -> torch.Tensor:
    n, c, height, width = case.x.shape
    if case.conv["layout"] == "NCHW":
        y = (w.flatten(1) @ case.x.flatten(2)).view(n, -1, height, width)
        return y if bias is None else y + bias[:, None, None]
    rows, columns = case.x.permute(0, 2, 3, 1).reshape(-1, c), w.flatten(1).T
    y = rows @ columns if bias is None else product(bias, rows, columns)
    return y.view(n, height, width, -1).permute(0, 3, 1, 2)


def operators(problem: Json, case: Case) -> dict[str, Operator]:
    found: dict[str, Operator] = {"cudnn" if case.conv else "cublas": case.operator}
    if is_depthwise(problem):
        found["aten"] = partial(_without_cudnn, case)
    elif case.conv and is_matmul(problem):
        found["cublas"] = partial(_as_matmul, case)
    return found


def routes(problem: Json, case: Case) -> dict[str, Route]:
    """Every way to the operator and its epilogue; none where there is no epilogue."""
    ops, x = case.ops, case.x
    bias, rest = (case.bias, ops[1:]) if ops[:1] == ["BIAS"] else (None, ops)
    found: dict[str, Route] = {}
    for name, operator in operators(problem, case).items() if ops else ():
        found[f"{name}+eager"] = partial(lambda f, w: case.finish(f(w, bias), rest), operator)
        found[f"{name}+triton"] = partial(lambda f, w: finish_fused(case, f(w)), operator)
    if case.conv and ops == ["BIAS", "RELU"]:
        found["cudnn-fused"] = lambda w: torch.cudnn_convolution_relu(x, w, bias, *case.window)
        if is_matmul(problem) and case.conv["layout"] == "NHWC":
            found["cublaslt-fused"] = lambda w: _as_matmul(case, w, bias, torch._addmm_activation)
    if case.conv and ops == ["BIAS", "ADD", "RELU"]:
        found["cudnn-fused"] = lambda w: torch.cudnn_convolution_add_relu(
            x, w, case.residual, 1, bias, *case.window
        )
    if case.gemm and ops in (["BIAS", "RELU"], ["BIAS", "GELU"]):
        gelu = "GELU" in ops
        found["cublaslt-fused"] = lambda w: torch._addmm_activation(bias, x, w, use_gelu=gelu)
    if case.gemm and ops == ["ADD"]:
        found["cublas-fused"] = lambda w: case.residual.addmm_(x, w)
    return found


class Contender:
    def __init__(self, problem: Json, guard: Guard) -> None:
        self._problem, self._guard = problem, guard
        torch.backends.cudnn.benchmark = True

    def prepare(self) -> Iterator[None]:
        # PyTorch remembers its choice of cuDNN engine by thread. The choice made here, on a busy
        # GPU, goes with this thread; the compiled and loaded kernels stay.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._warm).result()
        yield

    def _warm(self) -> None:
        case = Case(self._problem)
        for name, route in (operators(self._problem, case) | routes(self._problem, case)).items():
            self._guard(name, route, case.weight)

    def measure(self, timer: Timer) -> Json:
        case = Case(self._problem)

        def timed(route: Route, best_us: float) -> float:
            return timer.microseconds(route, case.weights, best_us)

        def checked(route: Route, best_us: float) -> float:
            want = case.expected()
            case.check(route(case.weight), want)
            return timed(route, best_us)

        bare = time_each(operators(self._problem, case), timed, self._guard)
        whole = time_each(routes(self._problem, case), checked, self._guard) if case.ops else bare
        best = min(whole, key=whole.__getitem__)
        skipped = math.prod(case.conv["stride"]) if is_pointwise(self._problem) else 1
        outputs = case.residual.nbytes * (2 if "ADD" in case.ops else 1)
        return {
            "us": whole[best],
            "route": best,
            "routes": whole,
            "bare_us": min(bare.values()),
            "cold_bytes": case.weight.nbytes,
            "moved_bytes": case.weight.nbytes + case.x.nbytes // skipped + outputs,
            "flops": 2 * case.residual.numel() * case.depth,
        }
