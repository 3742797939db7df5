"""The operators that Hone takes, each as a problem and the tensors in its roles."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch.fx import Node

from hone import Message
from hone.torch.nodes import Evaluate, arguments, aten, is_channels_last, is_tensor, value

DTYPES = {torch.float32: "F32", torch.float16: "F16", torch.bfloat16: "BF16"}

Constant = Callable[[Evaluate], torch.Tensor]
# Takes and gives a layer's scale and shift: f32 vectors with one value an output channel.
Fold = Callable[[Evaluate, torch.Tensor, torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


@dataclass(eq=False)
class Layer:
    operation: Message
    # The nodes that it replaces, in order. The last gives its output.
    nodes: list[Node]
    # By role: a node of the graph, or what to prepare once from the parameters.
    tensors: dict[str, Node | Constant]
    # The output's axis of channels, counted from the end; None where nothing can be folded.
    channel_axis: int | None = None
    folds: list[Fold] = field(default_factory=list)
    epilogue: list[Message] = field(default_factory=list)

    @property
    def output(self) -> torch.Tensor:
        return value(self.nodes[-1])

    def problem(self) -> Message:
        return {
            "label": self.nodes[0].name,
            "dtype": DTYPES[self.output.dtype],
            **self.operation,
            "epilogue": self.epilogue,
            "constantWeights": not isinstance(self.tensors["weight"], Node),
        }

    def add_step(self, step: Message, operand: Node | Constant | None = None) -> None:
        self.epilogue.append(step)
        if operand is not None:
            self.tensors[f"operand{len(self.tensors) - 2}"] = operand

    def fold(self, fold: Fold) -> None:
        """Folds a scale and a shift into the weights and a bias. Only before any other step."""
        if not self.folds:
            weight, dtype = self.tensors["weight"], self.output.dtype
            assert not isinstance(weight, Node)
            self.tensors["weight"] = lambda get: _scaled(weight(get), self._folded(get)[0])
            self.add_step({"op": "BIAS"}, lambda get: self._folded(get)[1].to(dtype))
        self.folds.append(fold)

    @property
    def can_fold(self) -> bool:
        return self.channel_axis is not None and len(self.epilogue) == bool(self.folds)

    def _folded(self, get: Evaluate) -> tuple[torch.Tensor, torch.Tensor]:
        assert self.channel_axis is not None
        first = value(self.nodes[0])
        scale = torch.ones(first.shape[self.channel_axis], dtype=torch.float32, device=first.device)
        shift = torch.zeros_like(scale)
        for fold in self.folds:
            scale, shift = fold(get, scale, shift)
        return scale, shift


def adding(bias: Node, alpha: float = 1) -> Fold:
    return lambda get, scale, shift: (scale, shift + alpha * get(bias).float().flatten())


def _scaled(weight: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    """Shares the parameter's memory where there is nothing to scale."""
    if bool((scale == 1).all()):
        return weight
    factors = scale.view(-1, *[1] * (weight.dim() - 1))
    return torch.empty_like(weight).copy_(weight.float() * factors)


def _convolution(node: Node, constants: set[Node]) -> Layer | None:
    named = arguments(node)
    source, weight, bias = named["input"], named["weight"], named["bias"]
    x, y = value(source), value(node)
    if (
        named["transposed"]
        or x.dim() != 4
        or not constants.issuperset(filter(None, (weight, bias)))
    ):
        return None
    if not is_channels_last(x) and not x.is_contiguous():
        return None
    # A dense input in the other layout is copied. A 1x1 image is in both.
    last = is_channels_last(y) and (is_channels_last(x) or not y.is_contiguous())
    layout = torch.channels_last if last else torch.contiguous_format

    def pair(name: str) -> list[int]:
        return (list(named[name]) * 2)[:2]

    conv = {
        "input": list(x.shape),
        "weight": list(value(weight).shape),
        "stride": pair("stride"),
        "padding": pair("padding") * 2,
        "dilation": pair("dilation"),
        "groups": named["groups"],
        "layout": "NHWC" if last else "NCHW",
    }
    tensors = {"input": source, "weight": lambda get: get(weight).contiguous(memory_format=layout)}
    layer = Layer({"conv": conv}, [node], tensors, channel_axis=-3)
    if bias is not None:
        layer.fold(adding(bias))
    return layer


def _linear(node: Node, constants: set[Node]) -> Layer | None:
    named = arguments(node)
    bias, source = (named["self"], named["mat1"]) if "mat1" in named else (None, named["self"])
    weight = named["mat2"]
    (m, k), n = value(source).shape, value(node).shape[1]
    if weight not in constants or not value(source).is_contiguous():
        return None
    if bias is not None and (
        bias not in constants or value(bias).shape != (n,) or {named["alpha"], named["beta"]} != {1}
    ):
        return None
    tensors = {"input": source, "weight": lambda get: get(weight).t().contiguous()}
    layer = Layer({"gemm": {"m": m, "n": n, "k": k, "transB": True}}, [node], tensors, -1)
    if bias is not None:
        layer.fold(adding(bias))
    return layer


def _pooling(node: Node, _: set[Node]) -> Layer | None:
    """The mean of a channels-last image is a row of ones times its matrix of pixels."""
    named = arguments(node)
    x = value(named["self"])
    if not is_channels_last(x) or {axis % 4 for axis in named["dim"] or []} != {2, 3}:
        return None
    batch, channels, pixels = x.shape[0], x.shape[1], x.shape[2] * x.shape[3]
    pitch = -(-pixels // 8) * 8
    gemm = {"m": 1, "n": channels, "k": pixels, "batch": batch, "lda": pitch, "strideA": 0}
    dtype, device = x.dtype, x.device
    tensors = {
        "input": lambda _: torch.ones(pitch, dtype=dtype, device=device),
        "weight": named["self"],
    }
    layer = Layer({"gemm": gemm}, [node], tensors)
    layer.add_step({"op": "SCALE", "alpha": 1 / pixels})
    return layer


def _gating(node: Node, constants: set[Node]) -> Layer | None:
    """One image times a value a channel (squeeze and excite) is a 1x1 depthwise convolution."""
    if len(node.all_input_nodes) != 2:
        return None
    gate, source = sorted(node.all_input_nodes, key=lambda side: value(side).numel())
    x = value(source)
    if not is_channels_last(x) or not is_channels_last(value(node)) or gate in constants:
        return None
    channels = x.shape[1]
    if x.shape[0] != 1 or x.numel() == channels or value(gate).shape != (1, channels, 1, 1):
        return None
    conv = {"input": list(x.shape), "weight": [channels, 1, 1, 1], "groups": channels}
    return Layer({"conv": conv | {"layout": "NHWC"}}, [node], {"input": source, "weight": gate})


KINDS = {
    "conv": ([aten.convolution.default], _convolution),
    "linear": ([aten.addmm.default, aten.mm.default], _linear),
    "pool": ([aten.mean.dim], _pooling),
    "gate": ([aten.mul.Tensor], _gating),
}


def layer_at(node: Node, kind: str, constants: set[Node]) -> Layer | None:
    targets, match = KINDS[kind]
    if node.target not in targets or not all(map(is_tensor, [node, *node.all_input_nodes])):
        return None
    y = value(node)
    sources = [value(source) for source in node.all_input_nodes]
    alike = all(x.dtype == y.dtype and x.device == y.device and x.numel() for x in sources)
    return match(node, constants) if alike and y.numel() and y.dtype in DTYPES else None
