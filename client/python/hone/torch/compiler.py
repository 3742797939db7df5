"""The backend: match, tune in one request, and leave the rest to Inductor."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.backends.registry import lookup_backend
from torch._guards import TracingContext
from torch.fx import GraphModule
from torch.utils._python_dispatch import _disable_current_modes

import hone
from hone.torch import nodes
from hone.torch.launch import Launch
from hone.torch.layers import KINDS, Layer
from hone.torch.rewrite import find_layers, needs_compiling, rewrite
from hone.torch.weights import Weights

log = logging.getLogger("hone")


@dataclass(frozen=True)
class Options:
    """What `torch.compile(..., options={...})` takes."""

    # The daemon's address, or a client of one; by default, the default daemon.
    server: str | hone.Client = ""
    # A database to look kernels up in, with no daemon. Its misses stay with PyTorch.
    database: str = ""
    # "cpu" or "cpu:ARCH" runs CPU tensors on the emulator. Otherwise they stay with PyTorch.
    emulator: str = ""
    layers: Sequence[str] = tuple(KINDS)
    allow_tf32: bool = False
    # Further fields of the Tune request.
    request: Mapping[str, Any] = field(default_factory=dict)
    # Called with each graph's results, one a layer.
    on_results: Callable[[list[hone.Message]], object] | None = None

    def __post_init__(self) -> None:
        if not set(self.layers) <= KINDS.keys():
            raise ValueError(f"layers: {self.layers!r} is not a list drawn from {list(KINDS)}")


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    if mode is not None:
        raise ValueError(f"Hone has no mode {mode!r}; capture the model with torch.cuda.graph")
    chosen = Options(**(options or {}))
    if reason := _unsuitable(example_inputs):
        log.warning("This graph stays with Inductor: %s.", reason)
        return lookup_backend("inductor")(module, example_inputs)

    def compile_inference(graph: GraphModule, _: Sequence[Any]) -> Callable[..., Any]:
        metadata = TracingContext.get().fw_metadata
        assert metadata is not None
        return _Program(graph, metadata.static_input_indices, chosen)

    # Only a graph that turns gradients on by itself reaches `fw_compiler`.
    return aot_autograd(
        inference_compiler=compile_inference,
        fw_compiler=lambda graph, _: torch._functorch.aot_autograd.make_boxed_func(graph),
        keep_inference_input_mutations=True,
    )(module, example_inputs)


def _unsuitable(inputs: Sequence[Any]) -> str | None:
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in inputs):
        return "it needs gradients (for inference, call it under torch.no_grad)"
    if any(isinstance(x, torch.SymInt | torch.SymFloat) for x in inputs):
        return "its shapes are dynamic (to tune each shape, compile with dynamic=False)"
    return None


class _Program:
    """Compiles at its first call, where the tensors are real and Dynamo's tracing has ended."""

    _boxed_call = True

    def __init__(self, module: GraphModule, parameters: Sequence[int], options: Options) -> None:
        self._module = module
        self._options = options
        self._constants = nodes.constants(module.graph, parameters)
        self._run: Callable[..., Any] | None = None

    def __call__(self, inputs: list[Any]) -> Any:
        # The graph already holds the casts that autocast made.
        with torch._C._DisableAutocast():
            if self._run is None:
                # A mode that watches this call must not see Inductor's tracing.
                with _disable_current_modes():
                    self._run = self._compile(inputs)
            return self._run(inputs)

    def _compile(self, inputs: list[Any]) -> Callable[..., Any]:
        options = self._options
        layers = find_layers(self._module.graph, self._constants, options.layers, self._usable)
        launches = [(layer, Launch(layer)) for layer in layers]
        cancelled = False

        def check_cancelled(_: hone.Message) -> None:
            if cancelled:
                raise InterruptedError

        # Inductor works while the daemon does, on the bet that every layer gets a kernel.
        with ThreadPoolExecutor(1) as pool:
            try:
                pending = pool.submit(self._results, layers, check_cancelled)
                run = self._link(launches, inputs)
                results = pending.result()
            finally:
                cancelled = True
        if options.on_results:
            options.on_results(results)
        self._launches = _load(launches, results, self._device)
        return run if len(self._launches) == len(launches) else self._link(self._launches, inputs)

    def _link(self, launches: list[tuple[Layer, Launch]], inputs: list[Any]) -> Callable[..., Any]:
        rewritten = rewrite(self._module, launches)
        weights = Weights(self._module.graph, rewritten.constants)

        def arguments(inputs: list[Any]) -> list[Any]:
            return [inputs[index] for index in rewritten.inputs] + weights(inputs)

        compiled: Callable[..., Any] = rewritten.module.forward
        if needs_compiling(rewritten.module.graph):
            compiled = lookup_backend("inductor")(rewritten.module, arguments(inputs))
        return lambda inputs: compiled(*arguments(inputs))

    def _usable(self, device: torch.device) -> bool:
        return device.type == "cuda" or (device.type == "cpu" and bool(self._options.emulator))

    def _device(self, device: torch.device) -> hone.Device:
        if device.type == "cpu":
            return hone.devices(self._options.emulator)[0]
        vendor = "AMD" if torch.version.hip else "NVIDIA"
        return [gpu for gpu in hone.devices() if gpu.kind["vendor"] == vendor][device.index]

    def _results(self, layers: list[Layer], progress: Callable[..., None]) -> list[hone.Message]:
        options = self._options
        results: dict[Layer, hone.Message] = {}
        for device in {layer.output.device for layer in layers}:
            here = [layer for layer in layers if layer.output.device == device]
            problems = [layer.problem() for layer in here]
            for problem in problems:
                problem["allowTf32"] = options.allow_tf32 and problem["dtype"] == "F32"
            if options.database:
                found = hone.open_database(options.database).lookup(problems, self._device(device))
            else:
                server = options.server
                client = hone.connect(server) if isinstance(server, str) else server
                found = client.tune(problems, self._device(device), progress, **options.request)
            results.update(zip(here, found, strict=True))
        return [results[layer] for layer in layers]


def _load(
    launches: list[tuple[Layer, Launch]],
    results: list[hone.Message],
    device_of: Callable[[torch.device], hone.Device],
) -> list[tuple[Layer, Launch]]:
    """Gives each launch its kernel, and returns those that have one."""
    kernels: dict[tuple[torch.device, str], hone.Kernel] = {}
    loaded = []
    for (layer, launch), result in zip(launches, results):
        if "record" not in result:
            reason = result.get("failure", {}).get("message", "it is not in the database")
            log.warning("%s stays with PyTorch: %s", result["label"], reason)
            continue
        device = layer.output.device
        key = device, json.dumps(result["record"]["problem"])
        if key not in kernels:
            with torch.cuda.device(device.index if device.type == "cuda" else -1):
                kernels[key] = hone.Kernel(result, device_of(device), scratch_from_caller=True)
        launch.kernel = kernels[key]
        loaded.append((layer, launch))
    return loaded
