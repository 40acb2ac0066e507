"""A job: one workload, as the harness in bench/harness checks and times it.

A job is a folder with two files. `arena` holds the bytes of every array. `job.json` holds the
MLIR module, the expected result and the contenders; it gives an array as a view of the arena,
with an element type, and sizes, strides and an offset in elements.
"""

import json
import math
import mmap
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Step = dict[str, Any]

OURS = "DeepTile"
ARENA_BYTES = 1 << 33  # Address space; only what is written takes memory.
CACHE_LINE_BYTES = 64

# MLIR's element types, and u8 for an i8 that is extended with zeros.
STORAGE: dict[str, Any] = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
    "i1": np.int8,
    "i5": np.int8,
    "i8": np.int8,
    "u8": np.uint8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
}


def is_integer(element: str) -> bool:
    return element[0] in "iu"


def mlir_type(element: str) -> str:
    return "i8" if element == "u8" else element


def bits(element: str) -> int:
    """The width of a value, or of one part of a complex value."""
    return 64 if element == "index" else int("".join(filter(str.isdigit, element)))


@dataclass(frozen=True)
class Operand:
    """An array in the arena."""

    element: str
    array: Array

    def seen_as(self, view: Array) -> "Operand":
        return Operand(self.element, view)


@dataclass
class Contender:
    """A library may enter several times, in different ways; its fastest counts."""

    name: str
    steps: list[Step]
    output: Operand
    may_saturate: bool = False  # On a CPU without VNNI, a wrong result is only reported.


def step(call: str, views: dict[str, Operand], **settings: object) -> Step:
    return {"call": call, "views": views, **settings}


@dataclass
class Job:
    module: str = ""
    operations: int = 0
    expected: Operand | None = None
    # An element may be off by `absolute + relative * abs(expected)`.
    absolute: float = 0
    relative: float = 0
    contenders: list[Contender] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.arena = np.frombuffer(mmap.mmap(-1, ARENA_BYTES, mmap.MAP_PRIVATE), np.uint8)
        self.used = 0
        self.generator = np.random.default_rng(0)

    def zeros(self, element: str, shape: tuple[int, ...]) -> Operand:
        array = np.ndarray(shape, STORAGE[element], self.arena, self.used)
        self.used += math.ceil(array.nbytes / CACHE_LINE_BYTES) * CACHE_LINE_BYTES
        return Operand(element, array)

    def copy(self, element: str, values: Array) -> Operand:
        operand = self.zeros(element, values.shape)
        operand.array[...] = values
        return operand

    def random(self, element: str, shape: tuple[int, ...]) -> Operand:
        """Integers over their full range, and floats and complex parts within [-1, 1]."""
        if is_integer(element):
            storage = f"u{np.dtype(STORAGE[element]).itemsize}"
            return self.copy(
                element, self.generator.integers(0, 2 ** bits(element), shape, storage)
            )
        values = 2 * self.generator.random(shape, np.float64 if "64" in element else np.float32) - 1
        if element.startswith("complex"):
            values = values + 1j * self.generator.uniform(-1, 1, shape)
        return self.copy(element, values)

    def enter_module(self, module: str, inputs: list[Operand], output: Operand) -> None:
        """Enters DeepTile, with a function of `inputs` and then `output`."""
        self.module = module
        arguments = {f"{index:02}": operand for index, operand in enumerate([*inputs, output])}
        self.contenders.append(Contender(OURS, [step("module", arguments)], output))

    def write(self, folder: Path) -> None:
        def encode(value: Job | Contender | Operand) -> dict[str, Any]:
            if not isinstance(value, Operand):
                return {each.name: getattr(value, each.name) for each in fields(value)}
            array = value.array
            return {
                "type": mlir_type(value.element),
                "sizes": array.shape,
                "strides": [stride // array.itemsize for stride in array.strides],
                "offset": (array.ctypes.data - self.arena.ctypes.data) // array.itemsize,
            }

        self.arena[: self.used].tofile(folder / "arena")
        (folder / "job.json").write_text(json.dumps(self, default=encode))
