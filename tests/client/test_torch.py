import copy
import os
import random

import pytest
import torch
import torchvision
from torch import nn
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode

import hone.torch
import hone.torch.compiler

LAST = torch.channels_last


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    torch._dynamo.reset()
    with torch.no_grad():
        yield


@pytest.fixture
def left_over(monkeypatch):
    """The operators handed to Inductor. They run eagerly here: its C++ takes seconds a graph."""
    operators = []

    def inductor(module, _):
        calls = [node.target for node in module.graph.nodes if node.op == "call_function"]
        operators[:] = [call.__name__.split(".")[0] for call in calls]
        return module

    monkeypatch.setattr(hone.torch.compiler, "lookup_backend", lambda _: inductor)
    return operators


class Compiled:
    def __init__(self, model, **options):
        self.model, self.results = model, []
        fixed = {"emulator": "cpu", "request": {"effort": "BEST_GUESS"}}
        options = fixed | {"on_results": self.results.extend} | options
        self.run = torch.compile(model, backend=hone.torch.backend, options=options)

    def check(self, *inputs, tolerance=1e-4):
        got, want = self.run(*inputs), self.model(*inputs)
        torch.testing.assert_close(got, want, atol=tolerance, rtol=tolerance, check_stride=True)
        return self

    @property
    def layers(self):
        return [named(result["record"]["problem"]) for result in self.results if "record" in result]


def named(problem):
    steps = [step["op"] for step in problem.get("epilogue", [])]
    return " ".join(["conv" if "conv" in problem else "gemm", *steps])


def trained(model):
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            for tensor in (module.running_mean, module.running_var, module.weight, module.bias):
                tensor.data.uniform_(0.5, 1.5)
    return model.eval()


def block():
    return trained(nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(True)))


def image(*shape):
    return torch.randn(shape or (1, 8, 5, 6))


def test_an_efficientnet_leaves_nothing_for_inductor(server, left_over):
    config = torchvision.models.efficientnet.MBConvConfig(2, 3, 1, 8, 8, 1)
    model = torchvision.models.EfficientNet([config], dropout=0.2, num_classes=10)
    model = trained(model).to(torch.float16, memory_format=LAST)
    x = image(1, 3, 12, 12).to(torch.float16, memory_format=LAST)
    compiled = Compiled(model, server=server).check(x, tolerance=5e-3)
    assert compiled.layers == [
        *["conv BIAS SILU"] * 3,
        *["gemm SCALE", "conv BIAS SILU", "conv BIAS SIGMOID", "conv"],
        *["conv BIAS ADD", "conv BIAS SILU", "gemm SCALE", "gemm BIAS"],
    ]
    assert left_over == []
    stem = compiled.results[0]["record"]["problem"]
    assert stem["constantWeights"] and stem["conv"]["layout"] == "NHWC"


def test_inductor_compiles_what_lies_between_layers(server):
    shortcut = nn.Sequential(nn.Conv2d(8, 16, 1, 2, bias=False), nn.BatchNorm2d(16))
    residual = torchvision.models.resnet.BasicBlock(8, 16, 2, shortcut)
    model = trained(nn.Sequential(block(), nn.MaxPool2d(2), residual)).to(memory_format=LAST)
    compiled = Compiled(model, server=server).check(image(2, 8, 8, 8))
    assert compiled.layers == [*["conv BIAS RELU"] * 2, "conv BIAS", "conv BIAS ADD RELU"]


class DefersToSubclasses(TorchDispatchMode):
    """Like the mode under which PyTorch 2.11 makes a graph's first call."""

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls):
        return True

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if set(types) - {torch.Tensor}:
            return NotImplemented
        return operator(*args, **(kwargs or {}))


def test_the_first_call_compiles_under_a_dispatch_mode(server, monkeypatch):
    first_call = hone.torch.compiler._Program.__call__

    def under_mode(program, inputs):
        with DefersToSubclasses():
            return first_call(program, inputs)

    monkeypatch.setattr(hone.torch.compiler._Program, "__call__", under_mode)
    model = nn.Sequential(block(), nn.MaxPool2d(2), block())
    assert len(Compiled(model, server=server).check(image()).layers) == 2


def test_linear_layers_fuse_across_reshapes(server, left_over):
    class Feedforward(nn.Module):
        def __init__(self):
            super().__init__()
            self.gate, self.up = nn.Linear(8, 24), nn.Linear(8, 24, bias=False)
            self.down = nn.Linear(24, 8)
            self.scale = nn.Parameter(torch.rand(8))

        def forward(self, x):
            hidden = F.gelu(self.gate(x), approximate="tanh") * self.up(x)
            return torch.add(self.down(hidden) * self.scale, x, alpha=0.5).clamp(min=-1) * 3

    compiled = Compiled(Feedforward(), server=server).check(torch.randn(2, 3, 8))
    assert compiled.layers == ["gemm BIAS GELU_TANH", "gemm MUL", "gemm BIAS ADD CLIP SCALE"]
    assert left_over == []


def test_every_activation_means_what_it_does_in_pytorch(server, left_over):
    steps = [nn.LeakyReLU(0.2), nn.GELU(), nn.Hardswish(), nn.Hardtanh(-0.1, 2), nn.Tanh()]
    steps += [nn.Hardsigmoid(), nn.ReLU6()]
    model = trained(nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), *steps))
    compiled = Compiled(model, server=server).check(torch.randn(16, 8) * 4)
    assert compiled.layers == ["gemm BIAS LEAKY_RELU GELU HARDSWISH CLIP TANH HARDSIGMOID RELU6"]


class Tangle(nn.Module):
    """Random operators, each on any earlier values."""

    def __init__(self, seed):
        super().__init__()
        self.random = random.Random(seed)
        self.scale = nn.Parameter(torch.rand(8, 1, 1))
        unary = [torch.relu, F.silu, torch.clone, lambda x: x.clone().relu_(), lambda x: 2 * x]
        unary += [lambda x: x * self.scale, lambda x: self.scale + x, lambda x: x.contiguous()]
        binary = [torch.add, torch.mul, lambda x, y: torch.add(y, x, alpha=-2)]
        binary += [lambda x, y: x * y.mean((2, 3), keepdim=True)]
        self.parts = nn.ModuleList()
        self.steps = []
        for made in range(1, 11):
            sources = [made - 1, self.random.randrange(made)]
            choices = [(self.part(), 1), (self.random.choice(unary), 1)]
            step, count = self.random.choice([*choices, (self.random.choice(binary), 2)])
            self.steps.append((step, sources[:count]))
        del self.random

    def part(self):
        side, groups = self.random.choice([1, 3]), self.random.choice([1, 2, 8])
        conv = nn.Conv2d(8, 8, side, padding=side // 2, groups=groups, bias=groups > 1)
        self.parts.append(self.random.choice([conv, conv, nn.BatchNorm2d(8)]))
        return self.parts[-1]

    def forward(self, x):
        values = [x]
        for step, sources in self.steps:
            values.append(step(*[values[source] for source in sources]))
        return values[-1], values[4]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HONE_TEST_GRAPHS", "6"))))
def test_random_graphs_match_pytorch(server, left_over, seed):
    layouts = [LAST, torch.contiguous_format]
    model = trained(Tangle(seed)).to(memory_format=layouts[seed % 2])
    x = image(1 + seed % 5 // 4, 8, 5, 6).to(memory_format=layouts[seed % 3 // 2])
    torch.testing.assert_close(
        Compiled(model, server=server).run(x), model(x), atol=1e-4, rtol=1e-4
    )


def test_a_value_with_two_readers_ends_the_layer(server, left_over):
    model = block()[:2]

    def both(x):
        y = model(x)
        return y.relu(), y + y, x.mul_(2)

    compiled = Compiled(both, server=server)
    x = image()
    torch.testing.assert_close(compiled.run(x.clone()), both(x.clone()))
    assert compiled.layers == ["conv BIAS"]


def test_folded_weights_follow_the_parameters(server, left_over):
    first, second = Compiled(block(), server=server).check(image()), block()
    first.model.load_state_dict(second.state_dict())
    first.check(image())

    shared = Compiled(lambda model, x: model(x), server=server)
    for model in (second, block(), second, copy.deepcopy(second)):
        shared.check(model, image())
    assert len(shared.results) == 1


def test_a_misaligned_input_is_right(server, left_over):
    compiled = Compiled(block(), server=server).check(image())
    assert compiled.check(torch.randn(241)[1:].view(1, 8, 5, 6)).layers == ["conv BIAS RELU"]


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (block().double(), image().double()),
        (block(), image(1, 8, 5, 12)[..., ::2]),
        (block(), image(0, 8, 5, 6)),
        (nn.ConvTranspose2d(8, 8, 3), image()),
        (nn.Conv1d(8, 8, 3), image(1, 8, 9)),
    ],
    ids=["f64", "strided", "empty", "transposed", "1d"],
)
def test_what_hone_cannot_take_stays_with_pytorch(server, left_over, model, x):
    assert Compiled(model, server=server).check(x).layers == []
    assert "convolution" in left_over


def test_training_and_dynamic_shapes_stay_with_pytorch(server, left_over, caplog):
    with torch.enable_grad():
        compiled = Compiled(block().train(), server=server)
        compiled.run(image()).sum().backward()
    assert compiled.model[0].weight.grad is not None and "gradients" in caplog.text

    x = image()
    torch._dynamo.mark_dynamic(x, 2)
    assert Compiled(block(), server=server).check(x).layers == compiled.layers == []
    assert "dynamic=False" in caplog.text


def test_batch_statistics_are_not_folded(server, left_over):
    assert Compiled(block().train(), server=server).check(image()).layers == ["conv BIAS"]


def test_autocast_and_inference_mode(server, left_over):
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        compiled = Compiled(block(), server=server).check(image(), tolerance=5e-2)
    assert compiled.layers == ["conv BIAS RELU"]


def test_the_emulator_is_never_used_unasked(server, left_over):
    assert Compiled(block(), server=server, emulator="").check(image()).results == []


def test_a_database_serves_what_it_has(server, database, left_over, caplog):
    Compiled(block(), server=server).check(image())
    model = nn.Sequential(block(), nn.Conv2d(8, 5, 2))
    assert Compiled(model, database=str(database)).check(image()).layers == ["conv BIAS RELU"]
    assert left_over == ["launch", "convolution"] and "not in the database" in caplog.text


def test_no_daemon_is_an_error(tmp_path, left_over):
    with pytest.raises(hone.Error, match="hone serve"):
        Compiled(block(), server=f"unix:{tmp_path}/absent").run(image())
