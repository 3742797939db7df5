"""The whole epilogue as one in-place Triton kernel: what a compiler puts behind a library call."""

import torch
import triton
import triton.language as tl

from peers.case import Case


# Triton reads annotations as types of its own, and infers those of the pointers.
@triton.jit
def _kernel(  # type: ignore[no-untyped-def]
    y,
    bias,
    residual,
    SIZE: tl.constexpr,
    INNER: tl.constexpr,
    CHANNELS: tl.constexpr,
    BIAS: tl.constexpr,
    ADD: tl.constexpr,
    ACT: tl.constexpr,
    BLOCK: tl.constexpr,
):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(y + i, i < SIZE).to(tl.float32)
    if BIAS:
        v += tl.load(bias + i // INNER % CHANNELS).to(tl.float32)
    if ADD:
        v += tl.load(residual + i, i < SIZE).to(tl.float32)
    if ACT == "RELU":
        v = tl.maximum(v, 0.0)
    if ACT == "RELU6":
        v = tl.clamp(v, 0.0, 6.0)
    if ACT == "SILU":
        v *= tl.sigmoid(v)
    if ACT == "SIGMOID":
        v = tl.sigmoid(v)
    if ACT == "GELU":
        v *= 0.5 + 0.5 * tl.erf(v * 0.70710678)
    if ACT == "HARDSWISH":
        v *= tl.clamp(v / 6 + 0.5, 0.0, 1.0)
    if ACT == "HARDSIGMOID":
        v = tl.clamp(v / 6 + 0.5, 0.0, 1.0)
    tl.store(y + i, v, i < SIZE)


def finish_fused(case: Case, y: torch.Tensor) -> torch.Tensor:
    size, ops = y.numel(), case.ops
    block = 1024 if size > 1 << 18 else 256
    shape = size, y.stride(1) if case.conv else 1, len(case.bias)
    launch = _kernel[(triton.cdiv(size, block),)]
    launch(y, case.bias, case.residual, *shape, "BIAS" in ops, "ADD" in ops, ops[-1], block)
    return y
