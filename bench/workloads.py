"""Workload files, and what kind of problem each of their lines is.

Unlike Hone, the benchmark needs every field spelled out, as in the files of bench/workloads/.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FOLDER = Path(__file__).parent / "workloads"


@dataclass
class Line:
    workload: str
    number: int
    problem: Json

    @property
    def name(self) -> str:
        return f"{self.workload}:{self.number}"


def find(name: str) -> Path:
    """A file's path, or the name of a standard workload."""
    standard = FOLDER / f"{name}.jsonl"
    return standard if standard.is_file() else Path(name)


def read(path: Path) -> list[Line]:
    lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
    return [Line(path.stem, number, json.loads(text)) for number, text in lines if text.strip()]


def key(problem: Json) -> str:
    """The same for problems that differ only in label and count."""
    return json.dumps(problem | {"label": "", "count": 0}, sort_keys=True)


def operations(problem: Json) -> list[str]:
    return [step["op"] for step in problem.get("epilogue", [])]


def output_shape(problem: Json) -> list[int]:
    if gemm := problem.get("gemm"):
        return [gemm["batch"]] * (gemm["batch"] > 1) + [gemm["m"], gemm["n"]]
    conv = problem["conv"]
    shape = [conv["input"][0], conv["weight"][0]]
    for axis in 0, 1:
        padded = conv["input"][2 + axis] + sum(conv["padding"][axis::2])
        reach = conv["dilation"][axis] * (conv["weight"][2 + axis] - 1) + 1
        shape.append((padded - reach) // conv["stride"][axis] + 1)
    return shape


def is_depthwise(problem: Json) -> bool:
    return "conv" in problem and problem["conv"]["groups"] > 1 and problem["conv"]["weight"][1] == 1


def is_pointwise(problem: Json) -> bool:
    conv = problem.get("conv")
    return conv is not None and conv["groups"] == 1 and conv["weight"][2:] == [1, 1]


def is_matmul(problem: Json) -> bool:
    """A GEMM, or a convolution that is one as it lies in memory."""
    if conv := problem.get("conv"):
        return is_pointwise(problem) and conv["stride"] == [1, 1] and not any(conv["padding"])
    return "gemm" in problem
