"""OpenAttack's two attacks with a masked language model, mended for transformers 5.

Their own constructors fetch BERT, so ours set the same attributes, with the published values.
"""

from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import torch

from hedgerow.attacks.adapter import FILTER, Similarity, attackers, run
from hedgerow.attacks.catalogue import MASKED_MODEL
from hedgerow.attacks.resources import pretrained
from hedgerow.attacks.victim import Victim
from hedgerow.edits.synonyms import part_of_speech

WINDOW = 512
MOST_PIECES = 6  # of a word that BERT-ATTACK may replace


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

    def eval(self) -> None:
        pass


def _record(changes: int, text: str, _label: int) -> SimpleNamespace:
    return SimpleNamespace(seq=text, final_adverse=text, query=0, change=changes, changes=[])


class _Masking:
    device, max_length, threshold_pred_score = torch.device("cpu"), WINDOW, 0.3

    def __init__(self, victim: Victim) -> None:
        self.tokenizer_mlm, self.mlm_model, self.filter_words = _Tokenizer(), _Model(), set(FILTER)
        self.words, self.most_changes = victim.text.lower().split(), victim.budget.words

    def attack(self, *arguments: Any) -> str | None:
        """Both stop once their count of changes passes a fifth of the words, so it starts off by as much."""
        head_start = int(0.2 * len(self.words)) + 1 - self.most_changes
        for module in (attackers.bert_attack, attackers.bae):  # each makes its record before it first waits
            module.Feature = partial(_record, head_start)
        return super().attack(*arguments)  # type: ignore[misc]

    def _get_masked(self, words: list[str]) -> list[list[str]]:
        """OpenAttack leaves the last word out of its ranking, and so crashes on a one-word text."""
        return [[*words[:i], "[UNK]", *words[i + 1 :]] for i in range(len(words))]

    _get_masked_insert = _get_masked


class _BertAttack(_Masking, attackers.BERTAttacker):
    k, use_bpe, use_sim_mat = 36, True, False

    def get_bpe_substitues(self, pieces: Any, *rest: Any) -> list[str]:
        """It lists all 4ⁿ spellings of an n-piece word before keeping 24: gigabytes, for a long URL."""
        return super().get_bpe_substitues(pieces, *rest) if len(pieces) <= MOST_PIECES else []


class _Bae(_Masking, attackers.BAEAttacker):
    k, batch_size, encoder = 50, 32, Similarity()
    sub_mode, replace_rate, insert_rate = 0, 1.0, 0.0  # replacement only

    def get_substitues(self, position: int, _pieces: list[str], *rest: Any) -> list[str]:
        """OpenAttack masks the nth piece where it means the nth word."""
        parts = self.words[: position - 1], self.words[position:]
        before, after = (self.tokenizer_mlm.tokenize(" ".join(part)) for part in parts)
        before, after = before[-WINDOW // 2 + 2 :], after[: WINDOW // 2 - 2]
        return super().get_substitues(len(before) + 1, ["[CLS]", *before, "[MASK]", *after, "[SEP]"], *rest)


def _tag(words: list[str]) -> list[tuple[str, str]]:
    return [(word, part_of_speech(word.strip(".,!?"))) for word in words]


attackers.bae.DataManager = SimpleNamespace(load=lambda _: _tag)  # its own would download a tagger


def bert_attack(victim: Victim) -> str | None:
    """BERT-ATTACK: replace the most important words with what the language model reads there."""
    return run(_BertAttack(victim), victim)


def bae(victim: Victim) -> str | None:
    """BAE: mask the most important words, and fill each gap with a word that keeps the text similar."""
    return run(_Bae(victim), victim)
