"""The ONNX operators of maskwatch's networks, written with those that LiteRT can run in int8.

litert-torch would do this, but its files keep to one input size, and its pins force an old pydantic on the product.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.schema_py_generated import Padding
from onnx import helper, numpy_helper

from maskwatch.core.errors import ModelError
from maskwatch.lab.convert.flatbuffer import Graph

CHANNELS_LAST = (0, 2, 3, 1)


@dataclass(frozen=True)
class _Value:
    """A tensor that depends on the pixels, and which of ONNX's axes each of its own is."""

    tensor: int
    axes: tuple[int, ...]


@dataclass(frozen=True)
class _Node:
    """An input is a `_Value` or an array. `shape` is the output's, in ONNX's order."""

    source: onnx.NodeProto
    inputs: list[Any]
    attributes: dict[str, Any]
    shape: tuple[int, ...]

    def stored(self, axes: Sequence[int]) -> list[int]:
        return [self.shape[axis] for axis in axes]

    def require(self, condition: object, what: str) -> None:
        if not condition:
            raise ModelError(f"LiteRT export does not cover {self.source.op_type} {what}, as in {self.source.name}")


def _trace(model: onnx.ModelProto, height: int, width: int) -> dict[str, np.ndarray]:
    """Every value in the graph, for one black picture: so each shape is known, and whatever follows from shapes."""
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    del opened.graph.output[:]
    opened.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in model.graph.node)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(opened.SerializeToString(), options, providers=["CPUExecutionProvider"])
    values = session.run(None, {model.graph.input[0].name: np.zeros((1, height, width, 3), np.uint8)})
    stored = {weight.name: numpy_helper.to_array(weight) for weight in model.graph.initializer}
    return stored | {output.name: value for output, value in zip(opened.graph.output, values, strict=True)}


class Translation:
    """A network as a LiteRT graph for one input size. It takes the same pixels, as floats."""

    def __init__(self, model: onnx.ModelProto, height: int, width: int) -> None:
        self.graph = Graph()
        self.producers = {node.output[0]: node for node in model.graph.node}
        self.uses = Counter(name for node in model.graph.node if node.op_type != "Shape" for name in node.input)
        self.uses.update(output.name for output in model.graph.output)
        known = _trace(model, height, width)
        self.live = {
            model.graph.input[0].name: _Value(self.graph.tensor((1, height, width, 3), "pixels"), (0, 1, 2, 3))
        }
        for source in model.graph.node:
            if source.op_type != "Shape" and any(name in self.live for name in source.input):
                inputs = [self.live.get(name) or known.get(name) for name in source.input]
                attributes = {each.name: helper.get_attribute_value(each) for each in source.attribute}
                node = _Node(source, inputs, attributes, known[source.output[0]].shape)
                node.require(source.op_type in _RULES, "at all")
                self.live[source.output[0]] = _RULES[source.op_type](self, node)
        self.outputs = {output.name: self._laid(self.live[output.name]) for output in model.graph.output}

    def _laid(self, x: _Value, axes: Sequence[int] | None = None) -> int:
        """The tensor with its axes in another order; by default, ONNX's."""
        order = [x.axes.index(axis) for axis in axes or sorted(x.axes)]
        if order == sorted(order):
            return x.tensor
        shape = self.graph.shape(x.tensor)
        return self.graph.apply("TRANSPOSE", [x.tensor, self.graph.constant(order)], [shape[i] for i in order])

    def _each(self, name: str, x: _Value, *others: int) -> _Value:
        """An operator that keeps the shape."""
        return _Value(self.graph.apply(name, [x.tensor, *others], self.graph.shape(x.tensor)), x.axes)

    def _with(self, name: str, x: _Value, constant: Any, activation: str | None = None) -> _Value:
        """Arithmetic with a constant that has ONNX's order."""
        spread = np.array(constant, np.float32, ndmin=len(x.axes)).transpose(x.axes)
        y = self._each(name, x, self.graph.constant(spread))
        if activation:
            self.graph.fuse(y.tensor, activation)
        return y

    def _padded(self, node: _Node, kernel: Sequence[int], mirror: bool = False) -> tuple[int, dict[str, Any]]:
        """A window operator's input, and its options. LiteRT's own padding is lopsided unless the stride is 1."""
        x, pads = self._laid(node.inputs[0], CHANNELS_LAST), node.attributes.get("pads", [0] * 4)
        down, across = node.attributes.get("strides", (1, 1))
        node.require(set(node.attributes.get("dilations", [1])) == {1}, "with dilation")
        node.require(not node.attributes.get("ceil_mode"), "with ceil_mode")
        same = (down, across) == (1, 1) and pads == [(side - 1) / 2 for side in kernel] * 2
        same &= not node.attributes.get("count_include_pad")  # LiteRT's own padding does not count in a mean
        if any(pads) and not same:
            widths = np.array([[0, 0], pads[::2], pads[1::2], [0, 0]])
            shape = np.add(self.graph.shape(x), widths.sum(1)).tolist()
            name, options = ("MIRROR_PAD", {"mode": 0}) if mirror else ("PAD", {})
            x = self.graph.apply(name, [x, self.graph.constant(widths)], shape, **options)
        return x, {"padding": Padding.SAME if same else Padding.VALID, "strideH": down, "strideW": across}

    def conv(self, node: _Node) -> _Value:
        kernels, groups = node.inputs[1], node.attributes.get("group", 1)
        bias = node.inputs[2] if node.inputs[2:] else np.zeros(len(kernels))
        x, options = self._padded(node, kernels.shape[2:])
        node.require(groups in (1, len(kernels) * kernels.shape[1]), "in groups")
        name, order = ("CONV_2D", CHANNELS_LAST) if groups == 1 else ("DEPTHWISE_CONV_2D", (1, 2, 3, 0))
        options |= {} if groups == 1 else {"depthMultiplier": 1}
        inputs = [x, self.graph.constant(kernels.transpose(order)), self.graph.constant(bias)]
        return _Value(self.graph.apply(name, inputs, node.stored(CHANNELS_LAST), **options), CHANNELS_LAST)

    def norm(self, node: _Node) -> _Value:
        """A depthwise convolution, since that has an int8 scale for each channel."""
        x, weight, bias, mean, variance = node.inputs
        scale = weight / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
        inputs = [x, scale.reshape(-1, 1, 1, 1), bias - mean * scale]
        return self.conv(_Node(node.source, inputs, {"group": len(scale)}, node.shape))

    def dense(self, node: _Node) -> _Value:
        x, weights, *bias = node.inputs
        weights = weights if node.attributes.get("transB") else weights.T
        node.require(len(node.shape) == 2, "of more than two axes")
        inputs = [self._laid(x), *map(self.graph.constant, (weights, *(bias or [np.zeros(len(weights))])))]
        return _Value(self.graph.apply("FULLY_CONNECTED", inputs, node.shape), (0, 1))

    def pool(self, node: _Node) -> _Value:
        is_max, (height, width) = node.source.op_type == "MaxPool", node.attributes["kernel_shape"]
        node.require(
            is_max or node.attributes.get("count_include_pad") or not any(node.attributes.get("pads", ())),
            "that leaves out its padding",
        )
        # Zeros leave a maximum as it is only after a ReLU. Mirrored values always do.
        x, options = self._padded(
            node, (height, width), is_max and self.producers[node.source.input[0]].op_type != "Relu"
        )
        name, shape = "MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D", node.stored(CHANNELS_LAST)
        return _Value(
            self.graph.apply(name, [x], shape, filterHeight=height, filterWidth=width, **options), CHANNELS_LAST
        )

    def reduce(self, node: _Node) -> _Value:
        """The quantiser knows no maximum, so that is the negatives' minimum."""
        is_max, keep = node.source.op_type == "ReduceMax", node.attributes.get("keepdims", 1)
        x = self._with("MUL", node.inputs[0], -1) if is_max else node.inputs[0]
        over = [axis % len(x.axes) for axis in node.attributes.get("axes", (2, 3))]
        left = [axis for axis in x.axes if keep or axis not in over]
        axes = tuple(sorted(left).index(axis) for axis in left)
        inputs = [x.tensor, self.graph.constant([x.axes.index(axis) for axis in over])]
        y = _Value(self.graph.apply("REDUCE_MIN" if is_max else "MEAN", inputs, node.stored(axes), keepDims=keep), axes)
        return self._with("MUL", y, -1) if is_max else y

    def relu(self, node: _Node) -> _Value:
        """Part of the layer before where it can be, even across a pooling: int8 then wastes no steps on negatives."""
        name = node.source.input[0]
        while self.uses[name] == 1 and self.producers[name].op_type == "MaxPool":
            name = self.producers[name].input[0]
        computes = self.producers[name].op_type not in ("Transpose", "Identity", "Cast")
        fused = computes and self.uses[name] == 1 and self.graph.fuse(self.live[name].tensor, "RELU")
        x: _Value = node.inputs[0]
        return x if fused else self._each("RELU", x)

    def clip(self, node: _Node) -> _Value:
        _, low, high = node.inputs
        node.require(low == 0 and high, "other than from zero up to a limit")
        return self._with("MUL", self._with("MUL", self.relu(node), 6 / high, "RELU6"), high / 6)

    def leaky(self, node: _Node) -> _Value:
        x, slope = (*node.inputs, node.attributes.get("alpha", 0.01))[:2]
        below = self._with("MUL", self._with("MUL", x, -1, "RELU"), -slope)
        return self._each("ADD", self._each("RELU", x), below.tensor)

    def hard_sigmoid(self, node: _Node) -> _Value:
        slope, middle = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
        return self._with(
            "MUL", self._with("ADD", self._with("MUL", node.inputs[0], 6 * slope), 6 * middle, "RELU6"), 1 / 6
        )

    def arithmetic(self, node: _Node) -> _Value:
        name, (a, b) = node.source.op_type.upper(), node.inputs
        if name in ("ADD", "MUL") and not isinstance(a, _Value):
            a, b = b, a
        node.require(isinstance(a, _Value), "of a constant by a tensor")
        if not isinstance(b, _Value):
            return self._with("MUL", a, 1 / b) if name == "DIV" else self._with(name, a, b)
        return _Value(self.graph.apply(name, [a.tensor, self._laid(b, a.axes)], node.stored(a.axes)), a.axes)

    def transpose(self, node: _Node) -> _Value:
        """Costs nothing, unless a later operator needs the new order."""
        return _Value(node.inputs[0].tensor, tuple(map(node.attributes["perm"].index, node.inputs[0].axes)))

    def reshape(self, node: _Node) -> _Value:
        inputs = [self._laid(node.inputs[0]), self.graph.constant(node.shape)]
        return _Value(self.graph.apply("RESHAPE", inputs, node.shape), tuple(range(len(node.shape))))

    def concat(self, node: _Node) -> _Value:
        first: _Value = node.inputs[0]
        if len(node.inputs) == 1:
            return first
        parts, axis = [self._laid(x, first.axes) for x in node.inputs], node.attributes["axis"] % len(first.axes)
        joined = self.graph.apply("CONCATENATION", parts, node.stored(first.axes), axis=first.axes.index(axis))
        return _Value(joined, first.axes)

    def slice(self, node: _Node) -> _Value:
        x, starts, _, over, *steps = node.inputs
        node.require(not steps or (steps[0] == 1).all(), "with steps")
        whole, shape = self.graph.shape(x.tensor), node.stored(x.axes)
        begin, end = [0] * len(shape), [0] * len(shape)
        for start, axis in zip(starts, over, strict=True):
            i = x.axes.index(axis % len(shape))
            begin[i] = int(start % whole[i])
            end[i] = begin[i] + shape[i]
        inputs = [x.tensor, *map(self.graph.constant, (begin, end, [1] * len(shape)))]
        uncut = sum(1 << i for i, stop in enumerate(end) if not stop)
        return _Value(self.graph.apply("STRIDED_SLICE", inputs, shape, endMask=uncut), x.axes)

    def resize(self, node: _Node) -> _Value:
        node.require(node.attributes["mode"] == b"nearest", "other than by the nearest pixel")
        inputs = [self._laid(node.inputs[0], CHANNELS_LAST), self.graph.constant(node.shape[2:])]
        larger = self.graph.apply("RESIZE_NEAREST_NEIGHBOR", inputs, node.stored(CHANNELS_LAST), alignCorners=False)
        return _Value(larger, CHANNELS_LAST)


_RULES: dict[str, Callable[[Translation, _Node], _Value]] = {
    **dict.fromkeys(("Cast", "Identity"), lambda _, node: node.inputs[0]),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), Translation.arithmetic),
    **dict.fromkeys(("Gemm", "MatMul"), Translation.dense),
    **dict.fromkeys(("MaxPool", "AveragePool"), Translation.pool),
    **dict.fromkeys(("ReduceMean", "ReduceMax", "GlobalAveragePool"), Translation.reduce),
    **dict.fromkeys(("LeakyRelu", "PRelu"), Translation.leaky),
    **dict.fromkeys(("Reshape", "Flatten"), Translation.reshape),
    "BatchNormalization": Translation.norm,
    "Clip": Translation.clip,
    "Concat": Translation.concat,
    "Conv": Translation.conv,
    "HardSigmoid": Translation.hard_sigmoid,
    "HardSwish": lambda self, node: self._each("HARD_SWISH", node.inputs[0]),
    "Relu": Translation.relu,
    "Resize": Translation.resize,
    "Slice": Translation.slice,
    "Transpose": Translation.transpose,
}
