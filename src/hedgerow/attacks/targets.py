"""What can be audited from outside: a function, a URL, or a Hugging Face classifier."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx
import numpy as np

from hedgerow.config import API_KEY
from hedgerow.data.labelled import classes_of
from hedgerow.errors import UserError, first_line
from hedgerow.metrics import softmax
from hedgerow.pretrained import load_pretrained

Scorer = Callable[[list[str]], Any]
TEXTS_A_REQUEST = 32  # text-embeddings-inference's default limit


@dataclass(frozen=True)
class BlackBox:
    """`scorer` gives each text a row of scores in the order of `labels`, or a mapping from label to score."""

    name: str
    labels: tuple[str, ...]
    scorer: Scorer
    repeatable: bool = False  # known to answer a text the same way every time

    def _row(self, answer: Any) -> tuple[np.ndarray, int]:
        verdict = None
        row: np.ndarray
        if isinstance(answer, Sequence) and answer and isinstance(answer[0], Mapping):
            verdict = classes_of([answer[0]["label"]], self.labels, "the target answered")[0]
            answer = {entry["label"]: entry.get("score", 1.0) for entry in answer}
        if isinstance(answer, Mapping):
            row = np.zeros(len(self.labels))
            row[classes_of(map(str, answer), self.labels, "the target answered")] = list(answer.values())
        else:
            row = np.asarray(answer, float)
        if row.shape != (len(self.labels),) or not np.isfinite(row).all():
            raise ValueError(f"the target must give {len(self.labels)} finite scores for each text")
        row = row if row.min() >= 0 and 0 < row.sum() < 1.01 else softmax(row)
        return row, int(row.argmax() if verdict is None else verdict)

    def fetch(self, texts: list[str]) -> list[tuple[np.ndarray, int]]:
        """Each text's probabilities and verdict."""
        return [self._row(answer) for _, answer in zip(texts, self.scorer(texts), strict=True)]


@cache
def _client_with(key: str) -> httpx.Client:
    return httpx.Client(timeout=60, headers={"Authorization": f"Bearer {key}"} if key else {})


def _client() -> httpx.Client:
    return _client_with(os.environ.get(API_KEY, "").strip())


def _post(url: str, texts: list[str]) -> list[Any]:
    for attempt in range(6):
        reply = _client().post(url, json={"inputs": [[text] for text in texts]})
        if reply.status_code != httpx.codes.TOO_MANY_REQUESTS:
            break
        time.sleep(0.2 * 2**attempt)
    return list(reply.raise_for_status().json())


def endpoint(url: str) -> BlackBox:
    try:
        address = httpx.URL(url)
        url = str(address if address.path.strip("/") else address.copy_with(path="/predict"))
        labels = [entry["label"] for entry in _post(url, ["hello"])[0]]
        if len(labels) == 1:  # it answers with labels only
            info = _client().get(httpx.URL(url).join("info")).raise_for_status().json()
            labels = list(info["model_type"]["classifier"]["id2label"].values())
    except httpx.HTTPStatusError as error:
        hint = f": set {API_KEY}" if error.response.status_code == httpx.codes.UNAUTHORIZED else ""
        raise UserError(f"{_public(url)} answered with status {error.response.status_code}{hint}.") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"cannot reach {_public(url)}: {first_line(error)}.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{_public(url)} does not answer like a /predict endpoint.") from error

    def scorer(texts: list[str]) -> list[Any]:
        starts = range(0, len(texts), TEXTS_A_REQUEST)
        return [answer for start in starts for answer in _post(url, texts[start : start + TEXTS_A_REQUEST])]

    return BlackBox(_public(url), tuple(sorted(labels)), scorer)


def _public(url: str) -> str:
    """Reports get passed around, so passwords and keys in a URL stay out of them."""
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def hub_classifier(name: str) -> BlackBox:
    import torch

    model, tokenizer = load_pretrained(name, "ForSequenceClassification")
    config = model.config
    if not any("SequenceClassification" in kind for kind in config.architectures or ()):
        raise UserError(f"{name} is not a fine-tuned sequence classifier, so it has no verdicts to attack.")
    window = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512))

    def scorer(texts: list[str]) -> np.ndarray:
        # Texts of equal length share a batch, so nothing is padded.
        ids = tokenizer(texts, truncation=True, max_length=window)["input_ids"]
        scores = np.empty((len(texts), config.num_labels))
        for length in set(map(len, ids)):
            same = [row for row in range(len(ids)) if len(ids[row]) == length]
            for rows in np.array_split(
                same, len(same) if config.pad_token_id is None else 1 + len(same) // 64
            ):
                with torch.no_grad():
                    scores[rows] = model(torch.tensor([ids[row] for row in rows])).logits.softmax(1).numpy()
        return scores

    return BlackBox(
        name, tuple(config.id2label[i] for i in range(config.num_labels)), scorer, repeatable=True
    )
