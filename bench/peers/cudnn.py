"""A strict peer: cuDNN's graph API, with the epilogue fused and its engines searched."""

from collections.abc import Iterator
from ctypes import c_void_p

import torch

from peers.case import Case, Route
from peers.cudnn_backend import Descriptor, Kind, NotSupported, call, handle
from peers.cudnn_graph import SCALARS, Graph
from peers.guard import Guard
from peers.search import fastest
from peers.timer import Timer
from workloads import Json

HEURISTICS_A, HEURISTICS_FALLBACK = 3, 2
MAX_NOTES, MAX_WORKSPACE_BYTES = 32, 1 << 30
TF32_NOTES = {0, 1}  # Tensor cores; inputs converted down.
RUNTIME_COMPILATION = 0


class Contender:
    def __init__(self, problem: Json, guard: Guard) -> None:
        self._problem, self._guard = problem, guard
        self._graph = Graph(problem)
        self._plans: dict[str, Descriptor] = {}
        self._unbuilt = 0
        self._refusal = ""
        torch.backends.cudnn.enabled = False  # The check is then independent of what it checks.

    def prepare(self) -> Iterator[None]:
        """Every precompiled engine is the first step; each that cuDNN must compile is another."""
        for mode in HEURISTICS_A, HEURISTICS_FALLBACK:
            precompiled, compiled = self._configs(mode)
            self._unbuilt = len(compiled)
            self._build(precompiled)
            for name, config in compiled.items():
                if self._plans:
                    yield
                self._build({name: config})
                self._unbuilt -= 1
            if self._plans:
                break

    def measure(self, timer: Timer) -> Json:
        if not self._plans:
            return {"screened": 0, "unsupported": self._refusal[:300]}
        case = Case(self._problem)
        row = fastest(case, self._routes(case, self._plans), timer, self._guard)
        return row | {"unbuilt": self._unbuilt}

    def _configs(self, mode: int) -> tuple[dict[str, Descriptor], dict[str, Descriptor]]:
        """The precompiled and the other engine configurations, each in cuDNN's order."""
        try:
            graph = Descriptor(Kind.OPERATIONGRAPH, ops=self._graph.operations, handle=handle())
            heuristics = Descriptor(Kind.ENGINEHEUR, operation_graph=graph, mode=mode)
            configs = heuristics.descriptors("results", Kind.ENGINECFG, heuristics.count("results"))
        except NotSupported as refusal:
            self._refusal, configs = str(refusal), []
        found: tuple[dict[str, Descriptor], dict[str, Descriptor]] = {}, {}
        for rank, config in enumerate(configs):
            [engine] = config.descriptors("engine", Kind.ENGINE)
            notes = engine.numbers("numerical_note", MAX_NOTES)
            if self._problem["dtype"] != "F32" or TF32_NOTES.isdisjoint(notes):
                compiled = RUNTIME_COMPILATION in engine.numbers("behavior_note", MAX_NOTES)
                found[compiled][f"engine{engine.numbers('global_index')[0]}#{rank}"] = config
        return found

    def _build(self, configs: dict[str, Descriptor]) -> None:
        """Builds a plan of each and runs it once, which loads its kernels."""
        plans = {
            name: plan
            for name, config in configs.items()
            if (plan := self._guard(name, self._plan, config))
        }
        if plans:
            case = Case(self._problem)
            for name, route in self._routes(case, plans).items():
                if self._guard(name, route, case.weight) is not None:
                    self._plans[name] = plans[name]

    def _plan(self, config: Descriptor) -> Descriptor | None:
        try:
            plan = Descriptor(Kind.EXECUTION_PLAN, engine_config=config, handle=handle())
        except NotSupported as refusal:
            self._refusal = str(refusal)
            return None
        return plan if plan.numbers("workspace_size")[0] <= MAX_WORKSPACE_BYTES else None

    def _routes(self, case: Case, plans: dict[str, Descriptor]) -> dict[str, Route]:
        size = max(plan.numbers("workspace_size")[0] for plan in plans.values())
        workspace = torch.empty(size + 256, dtype=torch.uint8, device="cuda")
        tensors = {role: torch.tensor(value, device="cuda") for role, value in SCALARS.items()}
        tensors |= {"input": case.x, "bias": case.bias, "residual": case.residual}
        tensors["output"] = case.output
        roles = self._graph.roles

        def route(plan: Descriptor) -> Route:
            def run(w: torch.Tensor) -> torch.Tensor:
                pack = Descriptor(
                    Kind.VARIANT_PACK,
                    data_pointers=[tensors.get(role, w).data_ptr() for role in roles],
                    unique_ids=list(roles.values()),
                    workspace=workspace.data_ptr(),
                )
                call("cudnnSetStream", handle(), c_void_p(torch.cuda.current_stream().cuda_stream))
                call("cudnnBackendExecute", handle(), plan.pointer, pack.pointer)
                return case.output

            return run

        return {name: route(plan) for name, plan in plans.items()}
