"""What the GPU can do at best: an empty launch, its memory's rated speed, a large library GEMM."""

from collections.abc import Iterator

import torch

from peers.case import DTYPES, MAX_BUNDLE
from peers.guard import Guard
from peers.timer import Timer
from workloads import Json

SIDE = 4096


class Contender:
    def __init__(self, problem: Json, guard: Guard) -> None:
        """The ceilings are the same for every problem."""

    def prepare(self) -> Iterator[None]:
        yield

    def measure(self, timer: Timer) -> Json:
        gpu = torch.cuda.get_device_properties(0)
        cell = torch.zeros(1, device="cuda")
        # Before the large GEMMs, which lower the GPU's clock for a while.
        launch_us = timer.microseconds(torch.Tensor.zero_, [cell] * MAX_BUNDLE)
        flops_per_us = {}
        for name, dtype in DTYPES.items():
            a = torch.randn(SIDE, SIDE, device="cuda", dtype=dtype)
            flops_per_us[name] = 2 * SIDE**3 / timer.microseconds(lambda w: w @ w, [a] * 4)
        return {
            "gpu": gpu.name,
            "software": f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}",
            "launch_us": launch_us,
            "bytes_per_us": 2 * gpu.memory_clock_rate / 1e3 * gpu.memory_bus_width / 8,
            "l2_bytes": timer.l2_bytes,
            "flops_per_us": flops_per_us,
        }
