"""Finding a graph's layers, and the graph that launches them."""

import operator
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import torch
from torch.fx import Graph, GraphModule, Node

from hone.torch import epilogue
from hone.torch.launch import Launch
from hone.torch.layers import Constant, Layer, layer_at
from hone.torch.nodes import aten, has_strides, is_tensor, value


def find_layers(
    graph: Graph, constants: set[Node], kinds: Iterable[str], usable: Callable[[torch.device], bool]
) -> list[Layer]:
    layers = []
    taken: set[Node] = set()
    # Last first: of two branches that meet in an addition, the later one takes it.
    for node in reversed(graph.nodes):
        for kind in kinds:
            if node in constants or not (layer := layer_at(node, kind, constants)):
                continue
            if usable(layer.output.device):
                epilogue.extend(layer, constants, taken)
                taken.update(layer.nodes)
                layers.append(layer)
    return layers[::-1]


@dataclass
class Rewritten:
    # Takes the original's inputs at `inputs`, and then the values of `constants`.
    module: GraphModule
    inputs: list[int]
    constants: list[Constant]


def rewrite(module: GraphModule, launches: Collection[tuple[Layer, Launch]]) -> Rewritten:
    graph = Graph()
    copies: dict[Node, Node] = {}
    originals = module.graph.find_nodes(op="placeholder")
    for node in originals:
        copies[node] = graph.placeholder(node.name)

    constants = [
        t for layer, _ in launches for t in layer.tensors.values() if not isinstance(t, Node)
    ]
    prepared = {constant: graph.placeholder(f"constant{i}") for i, constant in enumerate(constants)}

    inner = {node for layer, _ in launches for node in layer.nodes}

    def argument(tensor: Node | Constant, strides: list[int] | None) -> Node:
        if not isinstance(tensor, Node):
            return prepared[tensor]
        tensor = _before_copies(tensor, inner)
        if strides is None or has_strides(value(tensor), strides):
            return copies[tensor]
        layout = torch.contiguous_format if strides[-1] == 1 else torch.channels_last
        return graph.call_function(aten.clone.default, (copies[tensor],), {"memory_format": layout})

    ends = {layer.nodes[-1]: (layer, launch) for layer, launch in launches}
    for node in module.graph.nodes:
        if node in ends:
            layer, launch = ends[node]
            tensors = list(map(argument, layer.tensors.values(), launch.strides))
            shape = list(layer.output.shape), list(layer.output.stride())
            copies[node] = graph.call_function(
                torch.ops.hone.launch.default, (launch.number, tensors, *shape)
            )
        elif node not in inner and node not in copies:
            copies[node] = graph.node_copy(node, copies.__getitem__)

    graph.eliminate_dead_code()
    inputs = [index for index, node in enumerate(originals) if copies[node].users]
    for node in originals:
        if not copies[node].users:
            graph.erase_node(copies[node])
    return Rewritten(GraphModule(module, graph), inputs, constants)


def _before_copies(node: Node, replaced: set[Node]) -> Node:
    """A layer only reads, so it needs no copy that keeps the layout."""
    while node.target is aten.clone.default:
        source = node.all_input_nodes[0]
        if (
            node in replaced
            or not is_tensor(source)
            or not has_strides(value(source), value(node).stride())
        ):
            break
        node = source
    return node


def needs_compiling(graph: Graph) -> bool:
    """Whether anything is left but launches and views."""
    free = (torch.ops.hone.launch.default, operator.getitem, aten._unsafe_view.default)
    return any(
        node.op == "call_function"
        and node.target not in free
        and not getattr(node.target, "is_view", False)
        for node in graph.nodes
    )
