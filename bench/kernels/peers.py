"""Spells a contraction as the matrix products that the libraries offer."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from .job import Contender, Job, Operand, Step, step

PEERS = ["oneDNN", "OpenBLAS", "libxsmm"]
HALF_TYPES = {"bf16", "f16"}
# libxsmm's kernels neither block for the caches nor use threads; it is for small matrices.
LIBXSMM_LARGEST_EXTENT = 256


@dataclass(frozen=True)
class Product:
    """Two inputs and an output, with a letter for each of their dimensions."""

    operands: tuple[Operand, ...]
    letters: list[str]
    sizes: dict[str, int]
    zero_points: tuple[int, int] | None


@dataclass(frozen=True)
class Matrices:
    """An operand as a matrix, or a batch of them."""

    ordered: Operand  # With its dimensions in the order of batch, rows and columns.
    shape: tuple[int, ...]
    in_place: Operand | None  # None if no strides describe it, so that it must be copied.


def to_matrices(product: Product, index: int, groups: list[str]) -> Matrices:
    """`groups` has the letters of the batch (if any), of the rows and of the columns."""
    operand, letters = product.operands[index], product.letters[index]
    ordered = operand.array.transpose([letters.index(letter) for letter in "".join(groups)])
    shape = tuple(math.prod(product.sizes[letter] for letter in group) for group in groups)
    try:
        merged = ordered.reshape(shape, copy=False)
    except ValueError:
        return Matrices(operand.seen_as(ordered), shape, None)
    # A dimension of size 1 may have any stride; the libraries want the usual one.
    (*batch, row, column), unit = merged.strides, merged.itemsize
    column = unit if shape[-1] == 1 else column
    if shape[-2] == 1:
        row = shape[-1] * unit if column == unit else unit
    is_output = index == 2
    usable = column == unit or (row == unit and not is_output)
    view = np.lib.stride_tricks.as_strided(merged, strides=(*batch, row, column), writeable=False)
    return Matrices(operand.seen_as(ordered), shape, operand.seen_as(view) if usable else None)


def cheapest_arrangement(product: Product) -> list[Matrices]:
    """The left factor, the right factor and the result that need the fewest bytes copied."""
    a, b, c = product.letters
    batch = [letters] if (letters := "".join(x for x in c if x in a and x in b)) else []

    def orders(first: str, second: str, absent_from: str) -> list[str]:
        """The letters that two operands share, in the order of either."""
        return ["".join(x for x in own if x not in absent_from) for own in (first, second)]

    candidates = []
    for left, right in [(0, 1), (1, 0)]:
        x, y = product.letters[left], product.letters[right]
        for m, n, k in itertools.product(orders(c, x, y), orders(c, y, x), orders(x, y, c)):
            roles = [(left, [m, k]), (right, [k, n]), (2, [m, n])]
            candidates.append([to_matrices(product, i, batch + groups) for i, groups in roles])
    return min(candidates, key=lambda c: sum(m.ordered.array.nbytes for m in c if not m.in_place))


def enter_onednn(job: Job, product: Product) -> None:
    before: list[Step] = []
    after: list[Step] = []
    views = {}
    for name, matrices in zip("abc", cheapest_arrangement(product), strict=False):
        views[name] = matrices.in_place or job.zeros(matrices.ordered.element, matrices.shape)
        if not matrices.in_place:
            copy = views[name].seen_as(views[name].array.reshape(matrices.ordered.array.shape))
            if name == "c":
                after.append(step("onednn.reorder", {"a": copy, "c": matrices.ordered}))
            else:
                before.append(step("onednn.reorder", {"a": matrices.ordered, "c": copy}))
    for name, zero in zip(("aZero", "bZero"), product.zero_points or (), strict=False):
        views[name] = job.copy("i32", np.array([zero]))
    multiplications = [step("onednn.product", views, unsigned_a=views["a"].element == "u8")]
    if all(view.element == "f32" for view in views.values()):
        multiplications.append(step("onednn.gemm", views))
    is_int8 = views["b"].element == "i8"
    for multiply in multiplications:
        steps = [*before, multiply, *after]
        job.contenders.append(Contender("oneDNN", steps, product.operands[2], is_int8))


def enter_blas(job: Job, product: Product) -> None:
    """OpenBLAS and libxsmm have no way to permute an operand, so they enter only without."""
    arrangement = cheapest_arrangement(product)
    views = {name: m.in_place for name, m in zip("abc", arrangement, strict=False) if m.in_place}
    if len(views) < len(arrangement):
        return
    extent = max(max(matrices.shape[-2:]) for matrices in arrangement)
    for name in ["OpenBLAS"] + ["libxsmm"] * (extent <= LIBXSMM_LARGEST_EXTENT):
        steps = [step(f"{name.lower()}.product", views)]
        job.contenders.append(Contender(name, steps, product.operands[2]))


def enter_peers(job: Job, product: Product) -> None:
    a, b, c = types = [operand.element for operand in product.operands]
    is_int8 = a in ("i8", "u8") and b == "i8" and c in ("i32", "f32")
    if is_int8 or set(types) <= {"f32", *HALF_TYPES}:
        enter_onednn(job, product)
    if a == b == c and c not in HALF_TYPES:
        enter_blas(job, product)
    if set(types) & HALF_TYPES:
        # Few CPUs have half-precision kernels, so the peers also get f32 copies, free of charge.
        copies = tuple(job.copy("f32", operand.array) for operand in product.operands)
        enter_peers(job, replace(product, operands=copies))
