"""A convolution and its epilogue as one cuDNN operation graph."""

from peers.cudnn_backend import Descriptor, Kind
from workloads import Json, operations, output_shape

DATA_TYPES = {"F32": 0, "F16": 2, "BF16": 9}
CROSS_CORRELATION = 1
# cudnnPointwiseMode_t
ADD, MUL, RELU, SIGMOID, GELU, SWISH = 0, 1, 100, 102, 104, 106
ACTIVATIONS: dict[str, Json] = {
    "RELU": {"mode": RELU},
    "RELU6": {"mode": RELU, "relu_lower_clip": 0.0, "relu_upper_clip": 6.0},
    "SIGMOID": {"mode": SIGMOID},
    "GELU": {"mode": GELU},
    "SILU": {"mode": SWISH, "swish_beta": 1.0},
}
# cuDNN has no hard sigmoid, so it is spelled out with these f32 tensors.
SCALARS = {"sixth": 1 / 6, "half": 0.5}


class Graph:
    def __init__(self, problem: Json) -> None:
        conv = problem["conv"]
        self._layout, self._dtype = conv["layout"], problem["dtype"]
        self._shape = output_shape(problem)
        self._tensors = 0
        # The unique id of each tensor that is in memory, by role.
        self.roles: dict[str, int] = {}
        self.operations: list[Descriptor] = []

        ops = operations(problem)
        if ops[:2] == ["BIAS", "ADD"]:
            ops[:2] = ["ADD", "BIAS"]  # The order that cuDNN's precompiled fusions match.
        value = self._convolve(conv, last=not ops)
        for step, op in enumerate(ops, 1):
            value = self._apply(op, value, last=step == len(ops))

    def _tensor(self, role: str | None, shape: list[int], dtype: str) -> Descriptor:
        _, c, h, w = shape
        self._tensors += 1
        if role:
            self.roles[role] = self._tensors
        return Descriptor(
            Kind.TENSOR,
            data_type=DATA_TYPES[dtype],
            dimensions=shape,
            strides=[c * h * w, *([1, w * c, c] if self._layout == "NHWC" else [h * w, w, 1])],
            unique_id=self._tensors,
            byte_alignment=32,
            is_virtual=not role,
        )

    def _result(self, last: bool) -> Descriptor:
        if last:
            return self._tensor("output", self._shape, self._dtype)
        return self._tensor(None, self._shape, "F32")

    def _convolve(self, conv: Json, last: bool) -> Descriptor:
        window = Descriptor(
            Kind.CONVOLUTION,
            comp_type=DATA_TYPES["F32"],
            conv_mode=CROSS_CORRELATION,
            spatial_dims=2,
            pre_paddings=conv["padding"][:2],
            post_paddings=conv["padding"][2:],
            dilations=conv["dilation"],
            filter_strides=conv["stride"],
        )
        y = self._result(last)
        operation = Descriptor(
            Kind.OPERATION_CONVOLUTION_FORWARD,
            x=self._tensor("input", conv["input"], self._dtype),
            w=self._tensor("weight", conv["weight"], self._dtype),
            y=y,
            conv_desc=window,
            alpha=1.0,
            beta=0.0,
        )
        self.operations.append(operation)
        return y

    def _pointwise(
        self, how: Json, x: Descriptor, b: Descriptor | None = None, last: bool = False
    ) -> Descriptor:
        y = self._result(last)
        operation = Descriptor(
            Kind.OPERATION_POINTWISE,
            pw_descriptor=Descriptor(Kind.POINTWISE, **how, math_prec=DATA_TYPES["F32"]),
            xdesc=x,
            ydesc=y,
            **({"bdesc": b} if b else {}),
            alpha1=1.0,
            alpha2=1.0,
        )
        self.operations.append(operation)
        return y

    def _apply(self, op: str, x: Descriptor, last: bool) -> Descriptor:
        if op in ACTIVATIONS:
            return self._pointwise(ACTIVATIONS[op], x, last=last)
        if op == "BIAS":
            bias = self._tensor("bias", [1, self._shape[1], 1, 1], self._dtype)
            return self._pointwise({"mode": ADD}, x, bias, last)
        if op == "ADD":
            residual = self._tensor("residual", self._shape, self._dtype)
            return self._pointwise({"mode": ADD}, x, residual, last)
        if op == "HARDSWISH":
            return self._pointwise({"mode": MUL}, x, self._apply("HARDSIGMOID", x, False), last)
        if op == "HARDSIGMOID":
            x = self._pointwise({"mode": MUL}, x, self._tensor("sixth", [1] * 4, "F32"))
            x = self._pointwise({"mode": ADD}, x, self._tensor("half", [1] * 4, "F32"))
            return self._pointwise(ACTIVATIONS["RELU6"] | {"relu_upper_clip": 1.0}, x, last=last)
        raise ValueError(f"the benchmark does not know the epilogue step {op}")
