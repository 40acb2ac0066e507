"""A case as a PyTorch module, and the files that the other contenders are made from."""

from pathlib import Path

import numpy as np
import torch
import transformers

from .cases import Case
from .export import export

INPUT_NAMES = ["ids", "mask"]


class Model(torch.nn.Module):
    """A Hugging Face model as a function from token ids and a padding mask to one tensor."""

    def __init__(self, case: Case) -> None:
        super().__init__()
        transformers.logging.disable_progress_bar()
        kind = transformers.AutoModelForCausalLM if case.logits else transformers.AutoModel
        self.model = kind.from_pretrained(case.repository)
        self.eval()

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=ids, attention_mask=mask, use_cache=False)[0]


def write_sources(case: Case, folder: Path) -> None:
    """Writes model.mlirbc, model.onnx, and sample.npz with inputs and PyTorch's output."""
    model = Model(case)
    config = model.model.config
    torch.manual_seed(0)
    ids = torch.randint(config.vocab_size, (1, case.length))
    mask = torch.ones_like(ids)
    mask[:, case.length - case.length // 8 :] = 0  # Some padding, so that the mask matters.
    length = {1: torch.export.Dim("length", max=config.max_position_embeddings)}
    program = torch.export.export(
        model, (ids, mask), dynamic_shapes=(length, length) if case.dynamic else None
    )
    torch.onnx.export(program, f=folder / "model.onnx", input_names=INPUT_NAMES, verbose=False)
    export(program, folder / "model.mlirbc")
    with torch.inference_mode():
        np.savez(folder / "sample.npz", ids=ids, mask=mask, output=model(ids, mask))
