#!/usr/bin/env python3
"""Writes two workloads that play no part in developing the kernels: the depthwise and 1x1 layers
of torchvision's EfficientNetV2-S and MobileNetV3-Small. Needs no GPU and no weights."""

import argparse
import json
from pathlib import Path

import torch
import torchvision
from torch import fx, nn
from torch.fx.passes.shape_prop import ShapeProp

import workloads
from workloads import Json

# Batch, pixels a side, type and layout.
MODELS = {
    "efficientnet_v2_s": (2, 256, "BF16", "NHWC"),
    "mobilenet_v3_small": (8, 224, "F16", "NCHW"),
}
STEPS = {
    nn.BatchNorm2d: "BIAS",
    nn.ReLU: "RELU",
    nn.SiLU: "SILU",
    nn.Sigmoid: "SIGMOID",
    nn.Hardswish: "HARDSWISH",
    nn.Hardsigmoid: "HARDSIGMOID",
}


def epilogue(node: fx.Node, modules: dict[str, nn.Module]) -> list[str]:
    """What a compiler would fuse behind the convolution `node`, with batch norm folded."""
    steps = [] if modules[str(node.target)].bias is None else ["BIAS"]
    while len(node.users) == 1:
        [node] = node.users
        if node.op == "call_module" and type(modules[str(node.target)]) in STEPS:
            steps.append(STEPS[type(modules[str(node.target)])])
        elif node.name.startswith("add"):
            steps.append("ADD")
        elif not node.name.startswith("stochastic_depth"):
            break
    return steps


def layers(name: str, batch: int, side: int, dtype: str, layout: str) -> list[Json]:
    traced = fx.symbolic_trace(torchvision.models.get_model(name).eval())
    with torch.no_grad():
        ShapeProp(traced).propagate(torch.zeros(batch, 3, side, side))
    modules = dict(traced.named_modules())
    found: dict[str, Json] = {}
    for node in traced.graph.nodes:
        conv = modules.get(node.target) if node.op == "call_module" else None
        if not isinstance(conv, nn.Conv2d):
            continue
        problem = {
            "label": f"{name}/{node.target}",
            "count": 0,
            "dtype": dtype,
            "conv": {
                "input": list(node.args[0].meta["tensor_meta"].shape),
                "weight": list(conv.weight.shape),
                "stride": list(conv.stride),
                "padding": list(conv.padding) * 2,
                "dilation": list(conv.dilation),
                "groups": conv.groups,
                "layout": layout,
            },
            "epilogue": [{"op": op} for op in epilogue(node, modules)],
            "constantWeights": True,
        }
        if workloads.is_depthwise(problem) or workloads.is_pointwise(problem):
            found.setdefault(workloads.key(problem), problem)["count"] += 1
    return list(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, setting in MODELS.items():
        lines = [json.dumps(problem, separators=(",", ":")) for problem in layers(name, *setting)]
        (folder / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines))
        print(f"{name}: {len(lines)} problems")


if __name__ == "__main__":
    main()
