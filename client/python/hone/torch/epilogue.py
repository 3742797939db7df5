"""Extending a layer over the operators that follow it."""

import math
import operator
from typing import Any

import torch
from torch.fx import Node

from hone import Message
from hone.torch.layers import Fold, Layer, adding
from hone.torch.nodes import Evaluate, arguments, aten, has_strides, is_tensor, only_user, value

MAX_STEPS = 16

_PLAIN = {
    aten.relu.default: "RELU",
    aten.silu.default: "SILU",
    aten.sigmoid.default: "SIGMOID",
    aten.tanh.default: "TANH",
    aten.hardswish.default: "HARDSWISH",
    aten.hardsigmoid.default: "HARDSIGMOID",
}
_BOUNDED = {
    aten.hardtanh.default,
    aten.clamp.default,
    aten.clamp_min.default,
    aten.clamp_max.default,
}
_RESHAPES = {aten.view.default, aten._unsafe_view.default}
_NORMS = {aten._native_batch_norm_legit_no_training.default, aten._batch_norm_no_update.default}
# What a batch norm is on a GPU, if it was not decomposed.
_NORMS_WITH_MODE = {
    aten.cudnn_batch_norm.default,
    aten.miopen_batch_norm.default,
    aten.native_batch_norm.default,
}


def extend(layer: Layer, constants: set[Node], taken: set[Node]) -> None:
    """Takes each next operator while it is the only reader of the layer's output."""
    while len(layer.epilogue) < MAX_STEPS:
        node = only_user(layer.nodes[-1])
        if node is None or node in taken:
            return
        if node.target in _NORMS | _NORMS_WITH_MODE:
            if not _take_norm(layer, node, constants):
                return
        elif _take_reshape(layer, node) or _take_step(layer, node, constants):
            layer.nodes.append(node)
        else:
            return


def _same_layout(node: Node, like: torch.Tensor) -> bool:
    if not is_tensor(node):
        return False
    x = value(node)
    alike = (x.shape, x.dtype, x.device) == (like.shape, like.dtype, like.device)
    return alike and has_strides(x, like.stride())


def _take_norm(layer: Layer, node: Node, constants: set[Node]) -> bool:
    named = arguments(node)
    result = only_user(node)
    if named.get("training") or not layer.can_fold or layer.channel_axis != 1 - layer.output.dim():
        return False
    if result is None or result.target is not operator.getitem or result.args[1] != 0:
        return False
    statistics = set(node.all_input_nodes) - {named["input"]}
    if named["input"] is not layer.nodes[-1] or not constants.issuperset(statistics):
        return False
    if not _same_layout(result, layer.output):
        return False

    def fold(get: Evaluate, scale: torch.Tensor, shift: torch.Tensor) -> Any:
        factor = (
            get(named["running_var"]).float() + named.get("eps", named.get("epsilon"))
        ).rsqrt()
        if named["weight"] is not None:
            factor = factor * get(named["weight"])
        shift = (shift - get(named["running_mean"])) * factor
        return scale * factor, shift if named["bias"] is None else shift + get(named["bias"])

    layer.fold(fold)
    layer.nodes += [node, result]
    return True


def _take_reshape(layer: Layer, node: Node) -> bool:
    """A linear layer on a batch of sequences is a product between two reshapes."""
    return (
        node.target in _RESHAPES
        and "gemm" in layer.operation
        and is_tensor(node)
        and value(node).shape[-1:] == layer.output.shape[-1:]
    )


def _take_step(layer: Layer, node: Node, constants: set[Node]) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload) or not _same_layout(node, layer.output):
        return False
    # Dropout leaves a copy.
    if node.target is aten.clone.default:
        return True
    named = arguments(node)
    if node.target in (aten.add.Tensor, aten.mul.Tensor):
        return _take_arithmetic(layer, node, named, constants)
    if step := _activation(node, named):
        layer.add_step(step)
    return step is not None


def _activation(node: Node, named: dict[str, Any]) -> Message | None:
    if len(node.all_input_nodes) > 1:
        return None
    if node.target in _PLAIN:
        return {"op": _PLAIN[node.target]}
    if node.target is aten.gelu.default:
        return {"op": "GELU_TANH" if named["approximate"] == "tanh" else "GELU"}
    if node.target is aten.leaky_relu.default:
        return {"op": "LEAKY_RELU", "alpha": named["negative_slope"]}
    if node.target in _BOUNDED:
        given = {side: named.get(side, named.get(f"{side}_val")) for side in ("min", "max")}
        bounds = {side: bound for side, bound in given.items() if bound is not None}
        if all(map(_is_float, bounds.values())) and sorted(bounds.values()) == [*bounds.values()]:
            return {"op": "RELU6"} if bounds == {"min": 0, "max": 6} else {"op": "CLIP", **bounds}
    return None


def _is_float(number: object) -> bool:
    return type(number) in (int, float) and math.fabs(number) <= torch.finfo().max  # type: ignore[arg-type]


def _take_arithmetic(layer: Layer, node: Node, named: dict[str, Any], constants: set[Node]) -> bool:
    own, adds, alpha = layer.nodes[-1], node.target is aten.add.Tensor, named.get("alpha", 1)
    other = named["other"] if named["self"] is own else named["self"]
    if other is own or not _is_float(alpha) or (alpha != 1 and named["self"] is not own):
        return False
    if not isinstance(other, Node):
        if adds or not _is_float(other):
            return False
        layer.add_step({"op": "SCALE", "alpha": other})
    elif other in constants and layer.can_fold and _is_per_channel(other, layer):
        layer.fold(adding(other, alpha) if adds else _multiplying(other))
    elif _same_layout(other, layer.output):
        layer.add_step({"op": "ADD", "alpha": alpha} if adds else {"op": "MUL"}, other)
    else:
        return False
    return True


def _is_per_channel(node: Node, layer: Layer) -> bool:
    axis = layer.channel_axis
    if not is_tensor(node) or axis is None or value(node).dim() < -axis:
        return False
    return bool(value(node).shape[axis] == value(node).numel() == layer.output.shape[axis])


def _multiplying(factors: Node) -> Fold:
    return lambda get, scale, shift: (
        scale * get(factors).flatten(),
        shift * get(factors).flatten(),
    )
