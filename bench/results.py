"""Reads the rows that compare.py wrote, and joins them problem by problem."""

import json
from dataclasses import dataclass
from pathlib import Path

from workloads import Json


@dataclass
class Result:
    """Times are in microseconds, and 0 where they were not measured."""

    workload: str
    problem: Json
    kernel: str
    time_us: float
    serial_us: float
    peer_us: float
    bare_us: float
    strict_us: float
    floor_us: float

    @property
    def fastest_us(self) -> float:
        return min(self.peer_us, self.strict_us or self.peer_us)

    @property
    def compared(self) -> bool:
        return bool(self.time_us and self.peer_us)


@dataclass
class Run:
    machine: str
    results: list[Result]

    def by_workload(self) -> dict[str, list[Result]]:
        found: dict[str, list[Result]] = {}
        for result in self.results:
            found.setdefault(result.workload, []).append(result)
        return found


def _floor_us(problem: Json, peer: Json, ceilings: Json) -> float:
    """The longest of an empty launch, the bytes that must cross DRAM, and the arithmetic."""
    if "flops" not in peer or "launch_us" not in ceilings:
        return 0
    dram_bytes = max(peer["cold_bytes"], peer["moved_bytes"] - ceilings["l2_bytes"])
    arithmetic_us = peer["flops"] / ceilings["flops_per_us"][problem["dtype"]]
    return max(ceilings["launch_us"], dram_bytes / ceilings["bytes_per_us"], arithmetic_us)


def _result(name: str, stages: Json, ceilings: Json) -> Result:
    hone, peer = stages.get("hone", {}), stages.get("pytorch", {})
    strict = [
        stages[stage]["us"] for stage in ("cudnn", "cublaslt") if "us" in stages.get(stage, {})
    ]
    return Result(
        workload=name.rpartition(":")[0],
        problem=stages["problem"],
        kernel=f"{hone.get('family', hone.get('status', ''))} {hone.get('config', '')}".strip(),
        time_us=hone.get("timeUs", 0),
        serial_us=hone.get("serialUs") or hone.get("timeUs", 0),
        peer_us=peer.get("us", 0),
        bare_us=peer.get("bare_us", 0),
        strict_us=min(strict, default=0),
        floor_us=_floor_us(stages["problem"], peer, ceilings),
    )


def read(paths: list[Path]) -> Run:
    """A later row of the same problem and stage replaces an earlier one."""
    ceilings: Json = {}
    joined: dict[str, Json] = {}
    for path in paths:
        for row in map(json.loads, path.read_text().splitlines()):
            ceilings = row.get("ceilings", ceilings)
            if name := row.get("name"):
                stages = joined.setdefault(name, {})
                stages |= row
                if hone := row.get("tune") or row.get("bench"):
                    stages["hone"] = hone
    machine = f"{ceilings['gpu']}; {ceilings['software']}" if "gpu" in ceilings else ""
    return Run(machine, [_result(name, stages, ceilings) for name, stages in joined.items()])
