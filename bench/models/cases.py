"""The models and sequence lengths that are measured."""

from dataclasses import dataclass

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILGPT2 = "distilbert/distilgpt2"


@dataclass(frozen=True)
class Case:
    """One sequence of `length` tokens through the model `repository` on Hugging Face."""

    name: str
    repository: str
    length: int
    logits: bool = False  # The output is a language model's logits, not the last hidden state.
    dynamic: bool = False  # Compiled for any length, then run at `length`.


CASES = [
    Case("minilm-16", MINILM, 16),
    Case("minilm-128", MINILM, 128),
    Case("minilm-dynamic", MINILM, 77, dynamic=True),
    Case("distilgpt2-1", DISTILGPT2, 1, logits=True),
    Case("distilgpt2-128", DISTILGPT2, 128, logits=True),
]
