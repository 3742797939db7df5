"""The rows of the benchmark's table, and what each is meant to reach."""

from collections.abc import Callable
from dataclasses import dataclass

from workloads import Json, is_depthwise, is_pointwise

# No problem is meant to fall below this ratio to the peer.
WORST = 0.85


@dataclass(frozen=True)
class Group:
    workload: str
    # Empty for the whole workload.
    part: str = ""
    holds: Callable[[Json], bool] = lambda problem: True
    # Geometric means of the ratio to the peer, with dependent launch on and off.
    on: float = 0
    off: float = 0
    each: float = WORST
    # The mean of floor / time.
    floor: float = 0


def _is_16_bit(problem: Json) -> bool:
    return problem["dtype"] != "F32"


def _is_dense(problem: Json) -> bool:
    return not is_depthwise(problem) and not is_pointwise(problem)


def _is_decode(problem: Json) -> bool:
    return problem["label"].startswith("llama") and problem["gemm"]["m"] <= 32


GROUPS = [
    Group("small-shapes", on=3.5, off=2.5),
    Group("small-shapes", "depthwise", is_depthwise),
    Group("small-shapes", "1x1", is_pointwise, each=1.5),
    Group("depthwise", on=3.5, off=2.7),
    Group("pointwise", on=2.2, off=1.8),
    Group("pointwise", "16-bit", _is_16_bit),
    Group("split-k", on=2.0, off=1.7),
    Group("split-k", "16-bit", _is_16_bit),
    Group("transformer", on=1.3, off=1.2),
    Group("transformer", "llama, m <= 32", _is_decode, floor=0.85),
    Group("dense-conv", on=1.5, off=1.3),
    Group("batched", on=1.5, off=1.4),
    Group("batched", "depthwise", is_depthwise, on=2.0),
    Group("batched", "1x1", is_pointwise),
    Group("batched", "dense", _is_dense),
    Group("large-gemm", on=1.0, off=0.95),
    Group("efficientnet_v2_s", on=2.0),
    Group("mobilenet_v3_small", on=2.0),
]
