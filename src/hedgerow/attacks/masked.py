"""OpenAttack's two attacks with a masked language model, mended for transformers 5."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from hedgerow.attacks.adapter import FILTER, Similarity, attackers, run
from hedgerow.attacks.catalogue import MASKED_MODEL
from hedgerow.attacks.resources import pretrained
from hedgerow.attacks.victim import Victim
from hedgerow.edits.synonyms import part_of_speech

WINDOW = 512


class _Tokenizer:
    def __init__(self) -> None:
        self.inner = pretrained(MASKED_MODEL, "ForMaskedLM")[1]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def encode_plus(self, *_: Any, **__: Any) -> dict[str, list[int]]:
        return {"input_ids": [0], "token_type_ids": [0]}  # both attacks ask, and use neither

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return " ".join(tokens).replace(" ##", "")


@lru_cache(maxsize=32)
def _predict(ids: tuple[tuple[int, ...], ...]) -> tuple[torch.Tensor]:
    return (pretrained(MASKED_MODEL, "ForMaskedLM")[0](torch.tensor(ids)).logits,)


class _Model:
    """Shared between attackers, and remembering its answers: a text's searches ask much the same."""

    def __call__(self, ids: torch.Tensor, token_type_ids: object = None) -> tuple[torch.Tensor]:
        return _predict(tuple(map(tuple, ids.tolist())))

    def to(self, _device: object) -> "_Model":
        return self

    def eval(self) -> None:
        pass


def _make(module: Any, name: str, **options: Any) -> Any:
    def loader(thing: object) -> SimpleNamespace:
        return SimpleNamespace(from_pretrained=lambda *_, **__: thing)

    model = loader(_Model())
    with mock.patch.multiple(
        module, BertTokenizer=loader(_Tokenizer()), BertConfig=loader(None), BertForMaskedLM=model
    ):
        attacker = getattr(module, name)(
            device=torch.device("cpu"), filter_words=FILTER, max_length=WINDOW, **options
        )
    # Both leave the last word out of their ranking, and so crash on a one-word text.
    attacker._get_masked = lambda words: [[*words[:i], "[UNK]", *words[i + 1 :]] for i in range(len(words))]
    attacker._get_masked_insert = attacker._get_masked
    return attacker


def _tag(words: list[str]) -> list[tuple[str, str]]:
    return [(word, part_of_speech(word.strip(".,!?"))) for word in words]


attackers.bae.DataManager = SimpleNamespace(load=lambda _: _tag)


def bert_attack(victim: Victim) -> str | None:
    attacker = _make(attackers.bert_attack, "BERTAttacker")
    # It lists all 4ⁿ spellings of an n-piece word before keeping 24, which for a long URL takes gigabytes.
    spell = attacker.get_bpe_substitues
    attacker.get_bpe_substitues = lambda pieces, *rest: spell(pieces, *rest) if len(pieces) <= 6 else []
    return run(attacker, victim)


def bae(victim: Victim) -> str | None:
    attacker = _make(attackers.bae, "BAEAttacker", sentence_encoder=Similarity())
    words, tokenizer, fill = victim.text.lower().split(), attacker.tokenizer_mlm, attacker.get_substitues

    def substitutes(position: int, _pieces: list[str], *rest: Any) -> list[str]:
        """OpenAttack masks the nth piece where it means the nth word."""
        before, after = (
            tokenizer.tokenize(" ".join(part)) for part in (words[: position - 1], words[position:])
        )
        before, after = before[-WINDOW // 2 + 2 :], after[: WINDOW // 2 - 2]
        return fill(len(before) + 1, ["[CLS]", *before, "[MASK]", *after, "[SEP]"], *rest)

    attacker.get_substitues = substitutes
    return run(attacker, victim)
