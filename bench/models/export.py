"""Writes a PyTorch program as linalg on tensors, in bytecode that MLIR 22 reads."""

import dataclasses
import subprocess
import tempfile
from pathlib import Path

import torch
from torch.export.graph_signature import InputKind
from torch_mlir import fx, ir


def export(program: torch.export.ExportedProgram, path: Path) -> None:
    """Writes `program` with its weights to `path`, as the function `forward`."""
    module = fx.export_and_import(
        with_persistent_buffers(program),
        output_type="linalg-on-tensors",
        func_name="forward",
    )
    function = ir.SymbolTable(module.operation)["forward"]
    function.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get(module.context)
    # torch-mlir tracks a newer LLVM, whose bytecode MLIR 22 can't read. Its text it can.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        text, bytecode = Path(folder, "model.mlir"), Path(folder, "model.mlirbc")
        with text.open("w") as file:
            module.operation.print(file=file)
        subprocess.run(["mlir-opt-22", text, "--emit-bytecode", "-o", bytecode], check=True)
        bytecode.replace(path)


def with_persistent_buffers(
    program: torch.export.ExportedProgram,
) -> torch.export.ExportedProgram:
    """torch-mlir looks for buffers in the state dictionary alone, so put them all there."""
    specs = program.graph_signature.input_specs
    for index, spec in enumerate(specs):
        if spec.kind == InputKind.BUFFER and not spec.persistent:
            program.state_dict[spec.target] = program.constants.pop(spec.target)
            specs[index] = dataclasses.replace(spec, persistent=True)
    return program
