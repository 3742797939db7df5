"""One problem's tensors, and its plain evaluation by PyTorch."""

import functools
import math
from collections.abc import Callable

import torch
import torch.nn.functional as F

from workloads import Json, operations, output_shape

# Computes the problem on one copy of the weights.
Route = Callable[[torch.Tensor], torch.Tensor]

DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
UNARY: dict[str, Route] = {
    "RELU": F.relu,
    "RELU6": F.relu6,
    "SILU": F.silu,
    "GELU": F.gelu,
    "SIGMOID": torch.sigmoid,
    "HARDSWISH": F.hardswish,
    "HARDSIGMOID": F.hardsigmoid,
}
MAX_BUNDLE, MIN_BUNDLE, BUNDLE_BYTES = 48, 10, 1 << 30


class Case:
    def __init__(self, problem: Json, device: str = "cuda") -> None:
        self.conv: Json = problem.get("conv", {})
        self.gemm: Json = problem.get("gemm", {})
        self.ops = operations(problem)
        self.dtype, self.device = DTYPES[problem["dtype"]], device
        self.x, self.weight = self._conv_operands() if self.conv else self._gemm_operands()
        self.residual = self._laid_out(self._random(*output_shape(problem)))
        self.bias = self._random(self.conv["weight"][0] if self.conv else self.gemm["n"])

    @functools.cached_property
    def weights(self) -> list[torch.Tensor]:
        """A copy for each launch of a timed bundle, so that every launch finds its own cold."""
        copies = max(MIN_BUNDLE, min(MAX_BUNDLE, BUNDLE_BYTES // self.weight.nbytes))
        return [self.weight.clone() for _ in range(copies)]

    @functools.cached_property
    def output(self) -> torch.Tensor:
        return torch.empty_like(self.residual)

    def _random(self, *shape: int) -> torch.Tensor:
        return torch.randn(*shape, device=self.device, dtype=self.dtype)

    def _laid_out(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.conv.get("layout") == "NHWC":
            return tensor.contiguous(memory_format=torch.channels_last)
        return tensor

    def _conv_operands(self) -> tuple[torch.Tensor, torch.Tensor]:
        c = self.conv
        top, left, bottom, right = c["padding"]
        if (top, left) != (bottom, right):
            raise ValueError("PyTorch takes symmetric padding only")
        self.depth = math.prod(c["weight"][1:])
        self.window = (c["stride"], [top, left], c["dilation"], c["groups"])
        weight = self._random(*c["weight"]) / self.depth**0.5
        return self._laid_out(self._random(*c["input"])), self._laid_out(weight)

    def _gemm_operands(self) -> tuple[torch.Tensor, torch.Tensor]:
        g = self.gemm
        m, n, k = g["m"], g["n"], g["k"]
        self.depth = k
        lead = [g["batch"]] if g["batch"] > 1 else []
        a = self._random(*lead, k, m).mT if g["transA"] else self._random(*lead, m, k)
        b = self._random(*lead, n, k).mT if g["transB"] else self._random(*lead, k, n)
        return a, b / k**0.5

    def operator(self, w: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
        if self.conv:
            return F.conv2d(self.x, w, bias, *self.window)
        return self.x @ w if bias is None else torch.addmm(bias, self.x, w)

    def finish(self, y: torch.Tensor, ops: list[str]) -> torch.Tensor:
        for op in ops:
            if op == "BIAS":
                y = y + (self.bias[:, None, None] if self.conv else self.bias)
            else:
                y = y + self.residual if op == "ADD" else UNARY[op](y)
        return y

    def expected(self) -> torch.Tensor:
        return self.finish(self.operator(self.weight), self.ops).float()

    def check(self, got: torch.Tensor, want: torch.Tensor) -> None:
        """Raises unless `got` is right. TF32 in place of f32 is not, and NaN never is."""
        error = float((got.float() - want).norm() / want.norm())
        if not error < (1e-4 if self.dtype == torch.float32 else 2e-2):
            raise ArithmeticError(f"wrong output: relative error {error:.2g}")
