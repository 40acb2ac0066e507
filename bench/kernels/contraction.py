"""A workload that is one contraction: its data, its MLIR, and its right result."""

import math
import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from .job import STORAGE, Array, Job, Operand, bits, is_integer, mlir_type
from .peers import Product, enter_peers

WINDOW_MARGIN = 3  # Elements on either side of each row of a window; odd, to spoil alignment.
ZERO_POINTS = (3, -5)


@dataclass(frozen=True)
class Contraction:
    """The fields are the keys of a workload; workloads.toml defines them."""

    einsum: str
    sizes: dict[str, int]
    types: str = "f32 f32 f32"
    op: str = "generic"
    dynamic: str = ""
    fma: bool = False
    windows: bool = False

    def __post_init__(self) -> None:
        if len(self.letters()) != 3 or set("".join(self.letters())) != set(self.sizes):
            raise ValueError(f"{self.einsum} needs two inputs, an output, and each letter's size")
        if min(self.sizes.values()) < 1:
            raise ValueError(f"the sizes of {self.einsum} must be positive")
        if len(self.elements()) != 3 or not set(self.elements()) <= set(STORAGE):
            raise ValueError(f"'{self.types}' must be three of {' '.join(STORAGE)}")

    def elements(self) -> list[str]:
        return self.types.split()

    def dimensions(self) -> list[list[str]]:
        """Of each operand. A dimension is a loop's letter, or two letters that it merges."""
        operands = re.split(",|->", self.einsum)
        return [[d.strip("()") for d in re.findall(r"\(\w\w\)|\w", text)] for text in operands]

    def letters(self) -> list[str]:
        return ["".join(dimensions) for dimensions in self.dimensions()]

    def shape(self, dimensions: list[str] | str) -> tuple[int, ...]:
        return tuple(math.prod(self.sizes[letter] for letter in d) for d in dimensions)

    def is_quantized(self) -> bool:
        return self.op.startswith("quantized")

    def label(self) -> str:
        sizes = " ".join(f"{x}{'?' * (x in self.dynamic)}{n}" for x, n in self.sizes.items())
        types = "" if self.types == Contraction.types else "{}*{}->{}".format(*self.elements())
        op = "" if self.op == Contraction.op else self.op
        notes = [op, self.einsum, sizes, types, "fma" * self.fma, "windows" * self.windows]
        return " ".join(filter(None, notes))

    def peak_share(self) -> float | None:
        """Its type's multiply-add peak over that of f32; None for integers."""
        result = self.elements()[2]
        return None if is_integer(result) else 32 / max(32, bits(result))

    def build(self) -> Job:
        job = Job()
        a, b, c = (
            self.operand(job, *pair) for pair in zip(self.elements(), self.letters(), strict=False)
        )
        real_operations = 8 if c.element.startswith("complex") else 2
        job.operations = real_operations * math.prod(self.sizes.values())
        zero_points = ZERO_POINTS if self.is_quantized() else None
        self.set_expected(job, a, b, zero_points or (0, 0))
        *inputs, output = arguments = [
            operand.seen_as(operand.array.reshape(self.shape(dimensions), copy=False))
            for operand, dimensions in zip((a, b, c), self.dimensions(), strict=False)
        ]
        job.enter_module(self.module(arguments), inputs, output)
        enter_peers(job, Product((a, b, c), self.letters(), self.sizes, zero_points))
        return job

    def operand(self, job: Job, element: str, letters: str) -> Operand:
        shape = self.shape(letters)
        if not self.windows:
            return job.random(element, shape)
        whole = job.random(element, (*shape[:-1], shape[-1] + 2 * WINDOW_MARGIN))
        return whole.seen_as(whole.array[..., WINDOW_MARGIN:-WINDOW_MARGIN])

    def set_expected(self, job: Job, a: Operand, b: Operand, zeros: tuple[int, int]) -> None:
        result = self.elements()[2]
        terms = math.prod(n for x, n in self.sizes.items() if x not in self.letters()[2])
        exact_in_f64 = terms * 2 ** (bits(a.element) + bits(b.element)) < 2**53
        wraps = is_integer(result) and not exact_in_f64
        wide = np.int64 if wraps else np.promote_types(STORAGE[result], np.float64)
        factors = (x.array.astype(wide) - zero for x, zero in zip((a, b), zeros, strict=False))
        values: Array = np.asarray(
            np.einsum("{},{}->{}".format(*self.letters()), *factors, optimize=True)
        )
        if is_integer(result):
            job.expected = job.copy(result, values.astype(np.int64))
            return
        job.expected = job.copy("complex<f64>" if np.iscomplexobj(values) else "f64", values)
        # Each term may cost a rounding in the sum, which is at least f32, and so may the result.
        largest_term = math.prod(
            2 ** (bits(x.element) - 1) for x in (a, b) if is_integer(x.element)
        )
        sum_epsilon = float(np.finfo(f"float{max(32, bits(result))}").eps)
        job.absolute = 2 * terms * largest_term * sum_epsilon
        job.relative = float(ml_dtypes.finfo(STORAGE[result]).eps)

    def type_of(self, kind: str, operand: Operand, dimensions: list[str]) -> str:
        array = operand.array
        sizes = [
            "?" if d in self.dynamic else str(n)
            for d, n in zip(dimensions, array.shape, strict=False)
        ]
        strides = [stride // array.itemsize for stride in array.strides]
        layout = f", strided<{strides}>" if self.windows else ""
        return f"{kind}<{'x'.join([*sizes, mlir_type(operand.element)])}{layout}>"

    def module(self, operands: list[Operand]) -> str:
        """On tensors, with the result in the caller's memref; or, for windows, on memrefs."""
        kind = "memref" if self.windows else "tensor"
        a, b, c = (
            self.type_of(kind, *pair) for pair in zip(operands, self.dimensions(), strict=False)
        )
        out = self.type_of("memref", operands[2], self.dimensions()[2])
        element = operands[2].element
        lines = [f"func.func @f(%a: {a}, %b: {b}, %out: {out}) {{", zero_constant(element)]
        inputs = f"%a, %b : {a}, {b}"
        if self.is_quantized():
            lines += [f"%zero{i} = arith.constant {z} : i32" for i, z in enumerate(ZERO_POINTS)]
            inputs = f"%a, %b, %zero0, %zero1 : {a}, {b}, i32, i32"
        if self.windows:
            lines += [
                f"linalg.fill ins(%zero : {element}) outs(%out : {c})",
                self.operation(f"ins({inputs}) outs(%out : {c})"),
            ]
        else:
            sizes = []
            for index, dimension in enumerate(self.dimensions()[2]):
                if dimension in self.dynamic:
                    sizes.append(f"%size{index}")
                    lines.append(f"%at{index} = arith.constant {index} : index")
                    lines.append(f"%size{index} = memref.dim %out, %at{index} : {out}")
            lines += [
                f"%empty = tensor.empty({', '.join(sizes)}) : {c}",
                f"%init = linalg.fill ins(%zero : {element}) outs(%empty : {c}) -> {c}",
                f"%c = {self.operation(f'ins({inputs}) outs(%init : {c})')} -> {c}",
                store("%c", c, out),
            ]
        return "\n".join([*lines, "return", "}"])

    def operation(self, operands: str) -> str:
        def subscript(dimension: str) -> str:
            return f" * {self.sizes[dimension[-1]]} + ".join(dimension)

        maps = ", ".join(
            f"affine_map<({', '.join(self.sizes)}) -> ({', '.join(map(subscript, dimensions))})>"
            for dimensions in self.dimensions()
        )
        if self.op == "contract":
            return f"linalg.contract indexing_maps = [{maps}] {operands}"
        if self.op != "generic":
            return f"linalg.{self.op} {operands}"
        kinds = ", ".join(
            '"parallel"' if letter in self.letters()[2] else '"reduction"' for letter in self.sizes
        )
        attributes = f"indexing_maps = [{maps}], iterator_types = [{kinds}]"
        return f"linalg.generic {{{attributes}}} {operands} {{\n{self.body()}\n}}"

    def body(self) -> str:
        *inputs, result = self.elements()
        arguments = (f"%{x}: {mlir_type(t)}" for x, t in zip("xyz", self.elements(), strict=False))
        lines, factors = [f"^bb0({', '.join(arguments)}):"], []
        for name, element in zip(("%x", "%y"), inputs, strict=False):
            factors.append(name if element == result else f"{name}.cast")
            if element != result:
                cast = cast_name(element, result)
                lines.append(f"{name}.cast = {cast} {name} : {mlir_type(element)} to {result}")
        if self.fma:
            lines.append(f"%sum = math.fma {', '.join(factors)}, %z : {result}")
        else:
            spelling = "arith.{}i" if is_integer(result) else "arith.{}f"
            spelling = "complex.{}" if result.startswith("complex") else spelling
            lines.append(f"%term = {spelling.format('mul')} {', '.join(factors)} : {result}")
            lines.append(f"%sum = {spelling.format('add')} %z, %term : {result}")
        return "\n".join([*lines, f"linalg.yield %sum : {result}"])


def cast_name(source: str, target: str) -> str:
    widens, sign = bits(target) > bits(source), "u" if source == "u8" else "s"
    if not is_integer(source):
        return "arith.extf" if widens else "arith.truncf"
    if not is_integer(target):
        return f"arith.{sign}itofp"
    return f"arith.ext{sign}i" if widens else "arith.trunci"


def zero_constant(element: str) -> str:
    if element.startswith("complex"):
        part = f"0.0 : f{bits(element)}"
        return f"%zero = complex.constant [{part}, {part}] : {element}"
    return f"%zero = arith.constant {0 if is_integer(element) else 0.0} : {element}"


def store(value: str, tensor: str, memref: str) -> str:
    """Has `value` computed in the argument %out."""
    operands = f"{value} in restrict writable %out : ({tensor}, {memref}) -> ()"
    return f"bufferization.materialize_in_destination {operands}"
