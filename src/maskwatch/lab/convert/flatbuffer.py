"""Assembling a LiteRT file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

_OPTIONS = {"MAX_POOL_2D": "Pool2D", "AVERAGE_POOL_2D": "Pool2D", "MEAN": "Reducer", "REDUCE_MIN": "Reducer"}
"""Operators whose options are not named after them."""
_FUSING = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "ADD", "SUB", "MUL")


def with_metadata(content: bytes, entries: dict[str, str]) -> bytes:
    """A file's content with more entries in its metadata."""
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
    for name, text in entries.items():
        model.metadata = [*(model.metadata or []), schema.MetadataT(name, len(model.buffers))]
        model.buffers.append(schema.BufferT(np.frombuffer(text.encode(), np.uint8)))
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


class Graph:
    """Tensors, known by their numbers, and the operators between them, in the order of running."""

    def __init__(self) -> None:
        self.tensors: list[Any] = []
        self.constants: dict[int, np.ndarray] = {}
        self.makers: dict[int, tuple[str, Any]] = {}
        """The name and the operator that gives each tensor."""

    def tensor(self, shape: Sequence[int], name: str | None = None, whole: bool = False) -> int:
        kind = schema.TensorType.INT32 if whole else schema.TensorType.FLOAT32
        self.tensors.append(schema.TensorT(list(shape), kind, name=name or f"t{len(self.tensors)}"))
        return len(self.tensors) - 1

    def constant(self, values: Any) -> int:
        whole = np.asarray(values).dtype.kind == "i"
        array = np.ascontiguousarray(values, np.int32 if whole else np.float32)
        self.constants[index := self.tensor(array.shape, whole=whole)] = array
        return index

    def shape(self, tensor: int) -> list[int]:
        return list(self.tensors[tensor].shape)

    def apply(self, name: str, inputs: Sequence[int], shape: Sequence[int], **options: Any) -> int:
        """Adds an operator and gives its output. `options` are named as in LiteRT's schema."""
        operator = schema.OperatorT(inputs=list(inputs), outputs=[output := self.tensor(shape)])
        if options or name in _FUSING:
            table = _OPTIONS.get(name, name.title().replace("_", "")) + "Options"
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, f"{table}T")(**options)
        self.makers[output] = name, operator
        return output

    def fuse(self, tensor: int, activation: str) -> bool:
        """Has the operator that gives a tensor end with `RELU` or `RELU6`, if it can."""
        name, operator = self.makers.get(tensor, ("", None))
        if can := name in _FUSING and not operator.builtinOptions.fusedActivationFunction:
            operator.builtinOptions.fusedActivationFunction = getattr(schema.ActivationFunctionType, activation)
        return can

    def pack(self, outputs: dict[str, int]) -> bytes:
        """The file's content. Its input is the first tensor."""
        buffers = [schema.BufferT()]
        for index, values in self.constants.items():
            self.tensors[index].buffer = len(buffers)
            buffers.append(schema.BufferT(values.ravel().view(np.uint8)))
        names = sorted({name for name, _ in self.makers.values()})
        for name, operator in self.makers.values():
            operator.opcodeIndex = names.index(name)
        numbers = (getattr(schema.BuiltinOperator, name) for name in names)
        codes = [schema.OperatorCodeT(deprecatedBuiltinCode=min(number, 127), builtinCode=number) for number in numbers]
        operators = [operator for _, operator in self.makers.values()]
        ends = ([schema.TensorMapT(*end) for end in each.items()] for each in ({"pixels": 0}, outputs))
        model = schema.ModelT(
            version=3,
            operatorCodes=codes,
            subgraphs=[schema.SubGraphT(self.tensors, [0], list(outputs.values()), operators, "main")],
            buffers=buffers,
            signatureDefs=[schema.SignatureDefT(*ends, "serving_default")],
        )
        return bytes(flatbuffer_utils.convert_object_to_bytearray(model))
