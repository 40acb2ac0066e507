"""Each way of running a model, as a function from NumPy inputs to a NumPy output.

A contender runs in a process of its own and imports only its own runtime, so that no two share
a thread pool or an OpenMP library.
"""

import ctypes
import statistics
import subprocess
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .cases import Case

Array: TypeAlias = NDArray[Any]
Forward = Callable[[Array, Array], Array]

OURS = "DeepTile"
TURN_SECONDS = 0.6  # Over twice the 200 ms for which the last contender's OpenMP threads spin.
IREE_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32",  # It fails on the f64 sums in LayerNorm otherwise.
    "--iree-llvmcpu-stack-allocation-limit=262144",  # Its softmax overruns the default.
    "--iree-opt-level=O3",  # Data tiling and microkernels make it slower on these models.
]


@dataclass(frozen=True)
class Job:
    case: Case
    threads: int
    folder: Path  # The cached exports of the case.
    library: Path  # The model as DeepTile compiled it.


def deep_tile(job: Job) -> Forward:
    from torch_mlir import runtime

    function = ctypes.CDLL(str(job.library))._mlir_ciface_forward
    free = ctypes.CDLL(None).free
    descriptor = runtime.make_nd_memref_descriptor(3, ctypes.c_float)

    def forward(*inputs: Array) -> Array:
        result = descriptor()
        function(*map(ctypes.byref, [result, *map(runtime.get_ranked_memref_descriptor, inputs)]))
        output = np.ctypeslib.as_array(result.aligned, tuple(result.shape))
        weakref.finalize(output, free, ctypes.c_void_p(result.allocated))
        return output

    return forward


def pytorch(job: Job) -> Forward:
    import torch

    from .source import Model

    torch.set_num_threads(job.threads)
    model = torch.inference_mode()(Model(job.case).forward)
    return lambda *inputs: model(*map(torch.from_numpy, inputs)).numpy()


def onnx_runtime(job: Job) -> Forward:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(job.folder / "model.onnx", options)
    return lambda ids, mask: session.run(None, {"ids": ids, "mask": mask})[0]


def iree(job: Job) -> Forward:
    from iree import compiler, runtime

    compiled = job.folder / "model.vmfb"
    if not compiled.exists():
        partial = compiled.with_suffix(".partial")
        # As text, since IREE's newer MLIR can't read this version's bytecode.
        text = subprocess.check_output(["mlir-opt-22", job.folder / "model.mlirbc"])
        compiler.compile_str(text, output_file=str(partial), extra_args=IREE_FLAGS)
        partial.replace(compiled)
    runtime.flags.parse_flags(f"--task_topology_group_count={job.threads}")
    driver = "local-sync" if job.threads == 1 else "local-task"
    function = runtime.load_vm_flatbuffer_file(str(compiled), driver=driver).forward
    return lambda *inputs: function(*inputs).to_host()


CONTENDERS = {OURS: deep_tile, "PyTorch": pytorch, "ONNX Runtime": onnx_runtime, "IREE": iree}

# The call that this process was started to time.
call: Callable[[], Array]


def prepare(job: Job) -> None:
    from .source import write_sources

    write_sources(job.case, job.folder)


def start(name: str, job: Job) -> float:
    """Loads a contender; returns its worst difference from PyTorch over the largest output."""
    global call
    forward = CONTENDERS[name](job)
    sample = np.load(job.folder / "sample.npz")
    ids, mask, expected = sample["ids"], sample["mask"], sample["output"]

    def call() -> Array:
        return forward(ids, mask)

    output = call()
    if output.shape != expected.shape:
        raise ValueError(f"{name} returns the shape {output.shape}, not {expected.shape}")
    return float(np.abs(output - expected).max() / np.abs(expected).max())


def take_turn() -> float:
    """The median seconds of the calls that fit in one turn."""
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        begin = time.perf_counter()
        call()
        times.append(time.perf_counter() - begin)
    return statistics.median(times)
