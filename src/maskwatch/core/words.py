"""The product's vocabulary."""

from enum import StrEnum
from typing import NoReturn


class Word(StrEnum):
    """A closed set of words. Each is a plain string to compare, print and store."""

    __repr__ = str.__repr__

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"unknown {cls.__name__.lower()} {value!r}: use one of {', '.join(cls)}")


class Wear(Word):
    """What is over a face's nose and mouth."""

    MASK = "mask"
    INCORRECT = "incorrect"
    NO_MASK = "no_mask"
    COVERED = "covered"
    UNSURE = "unsure"


class Kind(Word):
    """What a mask looks like. It is not a certification."""

    SURGICAL = "surgical"
    RESPIRATOR = "respirator"
    CLOTH = "cloth"


class Verdict(Word):
    """What a policy makes of a face."""

    PASS = "pass"
    FAIL = "fail"
    UNSURE = "unsure"


SEEN_WEARS = (Wear.MASK, Wear.INCORRECT, Wear.NO_MASK, Wear.COVERED)
"""The wears that a label or a model can name."""
KINDS = tuple(Kind)


class Split(Word):
    """A part of a data set."""

    TRAIN = "train"
    VAL = "val"
    TEST = "test"


class Runtime(Word):
    """What runs the models."""

    OPENVINO = "openvino"
    ONNXRUNTIME = "onnxruntime"
    LITERT = "litert"
    CUDA = "cuda"
    TENSORRT = "tensorrt"
    EDGETPU = "edgetpu"


class Precision(Word):
    """Which of a model's files runs."""

    INT8 = "int8"
    FLOAT = "float"
    FLOAT16 = "float16"
    DYNAMIC = "dynamic"
    """int8 weights, with activations scaled as they come."""


class Format(Word):
    """A sort of model file."""

    ONNX = "onnx"
    OPENVINO = "openvino"
    LITERT = "litert"
