"""Requests and replies, in the shapes of Hugging Face's text-embeddings-inference."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hedgerow.decision import ACTIONS
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.inference import Outcome
from hedgerow.runtime.routing import Verdicts
from hedgerow.serve.limits import LIMITS, Refusal

SHAPES = 'send {"inputs": "text"}, or {"inputs": [["first text"], ["second text"]]} for several'

Text = Annotated[
    str, Field(description=f"At most {LIMITS.max_input_characters} characters, unless `truncate` is true.")
]
# To text-embeddings-inference, a flat list of two strings is one pair of sentences.
Single = Annotated[list[Text], Field(min_length=1, max_length=1, fail_fast=True)]
Batch = Annotated[list[Single], Field(min_length=1, max_length=LIMITS.max_client_batch_size, fail_fast=True)]


class Parameters(BaseModel):
    """What `huggingface_hub.InferenceClient` sends beside the text."""

    model_config = ConfigDict(strict=True)

    top_k: int | None = Field(None, gt=0, description="List at most this many labels for each text.")


class PredictRequest(BaseModel):
    """The body of every POST."""

    model_config = ConfigDict(strict=True)

    inputs: Text | Single | Batch
    raw_scores: bool = Field(False, description="Give logits in place of probabilities.")
    truncate: bool | None = Field(False, description="Cut a text that is too long, rather than refuse it.")
    truncation_direction: Literal["Right", "Left", "right", "left"] = Field(
        "Right", description="The end that is cut off."
    )
    parameters: Parameters | None = None
    spans: bool = Field(True, description="Whether /explain finds the spans that decided each text.")

    @property
    def batched(self) -> bool:
        """Whether the texts came in lists of their own."""
        return isinstance(self.inputs, list) and isinstance(self.inputs[0], list)

    def _whole(self) -> list[str]:
        entries = [self.inputs] if isinstance(self.inputs, str) else self.inputs
        return [entry if isinstance(entry, str) else entry[0] for entry in entries]

    def starts(self) -> list[int]:
        """Where each of `texts` begins in the text that was sent."""
        from_left = self.truncation_direction.lower() == "left"
        return [max(0, len(text) - LIMITS.max_input_characters) * from_left for text in self._whole()]

    def texts(self) -> list[str]:
        """The texts, each within the limit. Raises a `Refusal` for a longer one that may not be cut."""
        texts = self._whole()
        most = LIMITS.max_input_characters
        if not self.truncate and max(map(len, texts)) > most:
            raise Refusal(
                413, f'a text may be at most {most} characters long: split it, or send "truncate": true'
            )
        kept = slice(-most, None) if self.truncation_direction.lower() == "left" else slice(most)
        return [text[kept] for text in texts]


def parse(body: bytes) -> PredictRequest:
    """The request in this body, or a `Refusal` that says what is wrong with it and quotes none of it."""
    try:
        document = json.loads(body)  # pydantic's own reader would refuse a text that ends in half an emoji
    except ValueError, RecursionError:
        raise Refusal(400, f"the body is not JSON: {SHAPES}") from None
    try:
        return PredictRequest.model_validate(document)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
    if any(fault.get("ctx", {}).get("max_length") == LIMITS.max_client_batch_size for fault in faults):
        raise Refusal(413, f"a request may hold at most {LIMITS.max_client_batch_size} texts")
    place = faults[0]["loc"]
    if not place or place[0] == "inputs":
        raise Refusal(422, SHAPES)
    raise Refusal(422, f"{'.'.join(map(str, place))}: {faults[0]['msg']}")


def ranked(request: PredictRequest, info: BundleInfo, verdicts: Verdicts, labels_only: bool) -> list[Any]:
    """Each text's labels. Those that hold come first, even where a threshold lets a lower score win."""
    top_k = request.parameters.top_k if request.parameters else None
    # The order of the labels that hold would tell something of scores that are withheld.
    order = np.lexsort((-verdicts.logits * (not labels_only), ~verdicts.holds))[:, :top_k]
    scores = verdicts.logits if request.raw_scores else verdicts.scores

    def entry(label: int, holds: list[bool], scores: list[float]) -> dict[str, Any]:
        score = {} if labels_only else {"score": scores[label]}
        predicted = {"predicted": holds[label]} if info.routing.rule.multi_label else {}
        return {"label": info.labels[label], **score, **predicted}

    answers = [
        [entry(label, holds, row) for label in labels if holds[label] or not labels_only]
        for labels, holds, row in zip(order.tolist(), verdicts.holds.tolist(), scores.tolist(), strict=True)
    ]
    if info.routing.rule.review is not None:
        for own, action in zip(answers, actions(info, verdicts), strict=True):
            if not own and action == "review":  # scores are withheld, and no label holds
                own.append({"label": info.labels[info.routing.rule.flagged[0]], "predicted": False})
            for first in own[:1]:
                first["action"] = action
    return answers


def actions(info: BundleInfo, verdicts: Verdicts) -> list[str | None]:
    """What is to be done with each text. A bundle with no flagged label does not say."""
    rule = info.routing.rule
    places = rule.actions(verdicts.scores, verdicts.holds).tolist()
    return [ACTIONS[place] if rule.flagged else None for place in places]


def explained(
    request: PredictRequest, info: BundleInfo, outcome: Outcome, labels_only: bool, starts: Sequence[int]
) -> list[Any]:
    """Each text's reply from `/explain`. What UMPS saw through would guide an attack as well as scores do."""
    verdicts = outcome.verdicts
    replies: list[dict[str, Any]] = [
        {"cleaned": None, "labels": labels, "action": action}
        for labels, action in zip(
            ranked(request, info, verdicts, labels_only), actions(info, verdicts), strict=True
        )
    ]
    for row, reply in enumerate([] if labels_only else replies):
        # Padding can push a text past the limit, and truncating could then cut it off.
        reply["guaranteed"] = bool(verdicts.guaranteed[row]) and not request.truncate
        reply["cleaned"] = outcome.readings[row].cleaned
        if outcome.spans:
            reply["spans"] = [
                asdict(span) | {"start": span.start + starts[row], "end": span.end + starts[row]}
                for span in outcome.spans[row]
            ]
    return replies
