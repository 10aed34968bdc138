"""The pretrained models that attacks draw on, each loaded once in a process."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from hedgerow.attacks.catalogue import ENCODER
from hedgerow.pretrained import load_pretrained


@cache
def pretrained(name: str, kind: str) -> tuple[Any, Any]:
    """A frozen model and its tokenizer."""
    model, tokenizer = load_pretrained(name, kind)
    return model.requires_grad_(False), tokenizer


@lru_cache(maxsize=50_000)
def _word_vector(word: str) -> np.ndarray:
    model, tokenizer = pretrained(ENCODER, "")
    ids = tokenizer.backend_tokenizer.encode(word, add_special_tokens=False).ids
    return model.get_input_embeddings().weight.numpy()[ids].sum(0)


def similarity(one: str, other: str) -> float:
    """The cosine of two texts' mean word vectors. The whole encoder would cost more than the target."""
    a, b = (np.sum([_word_vector(word) for word in text.split() or [""]], 0) for text in (one, other))
    return float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-9))
