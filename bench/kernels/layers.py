"""Workloads of several ops, spelled as front ends spell them: perceptrons and attention."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .contraction import store, zero_constant
from .job import Array, Contender, Job, Operand, step

TOLERANCE = 1e-4  # Of the largest output.

# Each activation of %x0: its reference, and its MLIR with the result in %y.
ACTIVATIONS = {
    "relu": (lambda x: np.maximum(x, 0), ["%y = arith.maximumf %x0, %zero : f32"]),
    "gelu": (
        lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
        [
            "%half = arith.constant 0.5 : f32",
            f"%root = arith.constant {math.sqrt(0.5)} : f32",
            "%scaled = arith.mulf %x0, %root : f32",
            "%erf = math.erf %scaled : f32",
            "%centred = arith.mulf %erf, %half : f32",
            "%share = arith.addf %centred, %half : f32",
            "%y = arith.mulf %x0, %share : f32",
        ],
    ),
}


def tensor(shape: tuple[int, ...]) -> str:
    return f"tensor<{'x'.join(map(str, shape))}xf32>"


class Function:
    """Collects ops on f32 tensors. A value is its MLIR name."""

    def __init__(self, inputs: list[Operand]) -> None:
        self.shapes = {f"%in{index}": x.array.shape for index, x in enumerate(inputs)}
        self.inputs = list(self.shapes)
        self.lines = [zero_constant("f32")]

    def define(self, text: str, shape: tuple[int, ...]) -> str:
        name = f"%{len(self.shapes)}"
        self.shapes[name] = shape
        self.lines.append(f"{name} = {text}")
        return name

    def typed(self, *values: str) -> str:
        return f"{', '.join(values)} : {', '.join(tensor(self.shapes[v]) for v in values)}"

    def empty(self, shape: tuple[int, ...]) -> str:
        return self.typed(self.define(f"tensor.empty() : {tensor(shape)}", shape))

    def constant(self, array: Array) -> str:
        text = f'arith.constant dense<"0x{array.tobytes().hex()}"> : {tensor(array.shape)}'
        return self.define(text, array.shape)

    def transpose(self, x: str) -> str:
        """Swaps the last two dimensions."""
        *batch, rows, columns = self.shapes[x]
        shape, order = (*batch, columns, rows), [*range(len(batch)), len(batch) + 1, len(batch)]
        operands = f"ins({self.typed(x)}) outs({self.empty(shape)})"
        return self.define(f"linalg.transpose {operands} permutation = {order}", shape)

    def product(self, a: str, b: str) -> str:
        shape = (*self.shapes[a][:-1], self.shapes[b][-1])
        fill = f"linalg.fill ins(%zero : f32) outs({self.empty(shape)}) -> {tensor(shape)}"
        operands = f"ins({self.typed(a, b)}) outs({self.typed(self.define(fill, shape))})"
        op = "linalg.batch_matmul" if len(shape) == 3 else "linalg.matmul"
        return self.define(f"{op} {operands} -> {tensor(shape)}", shape)

    def elementwise(self, body: list[str], *inputs: str) -> str:
        """On a matrix, and on vectors that are broadcast along its rows."""
        shape = self.shapes[inputs[0]]
        subscripts = ["i, j" if self.shapes[x] == shape else "j" for x in inputs] + ["i, j"]
        maps = ", ".join(f"affine_map<(i, j) -> ({subscript})>" for subscript in subscripts)
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}],",
            'iterator_types = ["parallel", "parallel"]}',
            f"ins({self.typed(*inputs)}) outs({self.empty(shape)}) {{",
            f"^bb0({', '.join(f'%x{index}: f32' for index in range(len(subscripts)))}):",
            *body,
            f"linalg.yield %y : f32\n}} -> {tensor(shape)}",
        ]
        return self.define("\n".join(lines), shape)

    def softmax(self, x: str) -> str:
        shape = self.shapes[x]
        operands = f"dimension({len(shape) - 1}) ins({self.typed(x)}) outs({self.empty(shape)})"
        return self.define(f"linalg.softmax {operands} -> {tensor(shape)}", shape)

    def module(self, result: str) -> str:
        value = tensor(self.shapes[result])
        out = value.replace("tensor", "memref")
        arguments = "".join(f"{self.typed(x)}, " for x in self.inputs)
        head = f"func.func @f({arguments}%out: {out}) {{"
        return "\n".join([head, *self.lines, store(result, value, out), "return", "}"])


def expect(job: Job, values: Array) -> None:
    job.expected = job.copy("f64", values)
    job.absolute = TOLERANCE * float(np.abs(values).max())


@dataclass(frozen=True)
class Perceptron:
    """Layers `activation(x Wᵀ + b)` with constant weights; the last has no activation."""

    rows: int
    widths: list[int]
    activation: str

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"'{self.activation}' is none of {', '.join(ACTIVATIONS)}")

    def label(self) -> str:
        return f"mlp {self.activation} m{self.rows} {'-'.join(map(str, self.widths))}"

    def peak_share(self) -> float:
        return 1

    def build(self) -> Job:
        job = Job()
        first = x = job.random("f32", (self.rows, self.widths[0]))
        function, values, steps = Function([x]), x.array.astype(np.float64), []
        value = function.inputs[0]
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(self.widths), 2):
            job.operations += 2 * self.rows * inputs * outputs
            weight, bias = job.random("f32", (outputs, inputs)), job.random("f32", (outputs,))
            weight.array[...] *= 3 / math.sqrt(inputs)  # Keeps every layer's values near 1.
            activation = self.activation if layer < len(self.widths) else ""

            values = values @ weight.array.T + bias.array
            value = function.product(value, function.transpose(function.constant(weight.array)))
            add = ["%y = arith.addf %x0, %x1 : f32"]
            value = function.elementwise(add, value, function.constant(bias.array))
            if activation:
                reference, body = ACTIVATIONS[activation]
                values, value = reference(values), function.elementwise(body, value)

            views = {"a": x, "b": weight.seen_as(weight.array.T)}
            x = job.zeros("f32", values.shape)
            views |= {"bias": bias.seen_as(bias.array.reshape(1, -1)), "c": x}
            steps.append(step("onednn.product", views, constant_b=True, activation=activation))
        expect(job, values)
        job.enter_module(function.module(value), [first], x)
        job.contenders.append(Contender("oneDNN", steps, x))
        return job


@dataclass(frozen=True)
class Attention:
    """`softmax(Q Kᵀ) V` for each head."""

    heads: int
    length: int
    depth: int

    def label(self) -> str:
        return f"attention h{self.heads} s{self.length} d{self.depth}"

    def peak_share(self) -> float:
        return 1

    def build(self) -> Job:
        job = Job(operations=4 * self.heads * self.length**2 * self.depth)
        q, k, v, out = (job.random("f32", (self.heads, self.length, self.depth)) for _ in range(4))
        weights = np.exp(q.array.astype(np.float64) @ k.array.mT)
        expect(job, weights / weights.sum(-1, keepdims=True) @ v.array)

        function = Function([q, k, v])
        queries, keys, values = function.inputs
        attention = function.softmax(function.product(queries, function.transpose(keys)))
        job.enter_module(function.module(function.product(attention, values)), [q, k, v], out)

        scores = job.zeros("f32", weights.shape)
        steps = [
            step("onednn.product", {"a": q, "b": k.seen_as(k.array.mT), "c": scores}),
            step("onednn.softmax", {"c": scores}),
            step("onednn.product", {"a": scores, "b": v, "c": out}),
        ]
        job.contenders.append(Contender("oneDNN", steps, out))
        return job
