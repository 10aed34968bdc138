"""What the classifier is trained on: labels, the teacher's outputs, and edited and padded texts."""

from collections import deque
from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Encoding
from torch import Tensor

from hedgerow.decision import DecisionRule
from hedgerow.metrics import Floats
from hedgerow.runtime.tokens import first_windows
from hedgerow.training.adversary import Adversary
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import BATCH, Examples, batches, embed
from hedgerow.training.loop import mixed_precision
from hedgerow.training.padding import Padder
from hedgerow.training.transformer import Model
from hedgerow.training.workers import gathered, own_share, workers

TEMPERATURE = 2.0
FEATURE_WEIGHT = 0.5
EDITED_WEIGHT, SPLICED_WEIGHT = 1.5, 1.5
CONSISTENCY = 0.4  # the share of an edited text's target that is the clean text's own prediction
PADDED_SHARE = 0.15  # of the batches, where there are flagged labels to hide
# Typos alone seldom turn an easy text, so its chance of being edited follows its loss. Weighting it by the
# inverse of that chance leaves the expected gradient as it was.
HARD_LOSS, LEAST_CHANCE = 0.12, 0.25


def _loss(rule: DecisionRule, logits: Tensor, targets: Floats) -> Tensor:
    return rule.loss(logits, torch.tensor(targets, device=logits.device))


def distillation_loss(rule: DecisionRule, features: Tensor, logits: Tensor, examples: Examples) -> Tensor:
    """How far a model is from the teacher's softened scores (Kullback-Leibler) and its pooled state."""
    assert examples.teacher_logits is not None
    softened = examples.teacher_logits / TEMPERATURE
    wanted = rule.scores(softened)
    divergence = _loss(rule, logits / TEMPERATURE, wanted).mean() - rule.log_loss(softened, wanted)
    wanted_features = torch.tensor(examples.teacher_features, device=logits.device)
    state = ((features - wanted_features).square().sum(1) / wanted_features.square().sum(1)).mean()
    return TEMPERATURE**2 * divergence + FEATURE_WEIGHT * state


class Objective:
    """Each batch is learnt clean, and again as the adversary edits it, beside a batch of spliced texts."""

    def __init__(self, model: Model, data: TrainingData, seed: int, clean_steps: int = 0) -> None:
        self.model, self.data, self.clean_steps = model, data, clean_steps
        self.rng = np.random.default_rng(seed)
        self.adversary = Adversary(data, model.token_embeddings.detach().cpu().numpy())
        self.padder = Padder(data, self.rng)
        self.spliced = batches(data.spliced, np.random.default_rng([seed, 1])) if data.spliced else None
        self.recent: deque[tuple[str, Floats]] = deque(maxlen=512)  # edited texts and their targets

    def _forward(self, batch: Examples) -> tuple[list[Encoding], Tensor, Tensor]:
        encodings = self.data.tokenizer.encode_batch(batch.texts)
        vectors, mask = embed(self.model, [encoding.ids for encoding in encodings])
        vectors.requires_grad_().retain_grad()
        return encodings, vectors, self.model.features(vectors, mask)

    def attack(self, batch: Examples) -> list[str]:
        """The texts as the adversary edits them."""
        with mixed_precision(self.model.token_embeddings.device):
            encodings, vectors, features = self._forward(batch)
        loss = _loss(self.data.rule, self.model.classifier(features.float()), batch.targets).mean()
        gradients = torch.autograd.grad(loss, vectors)[0].cpu().numpy()
        return list(map(self.adversary.edit, batch.texts, encodings, gradients, strict=True))

    def _own_rows(self, texts: list[str]) -> NDArray[np.int64]:
        """Workers wait for the slowest, so they share out tokens and not texts."""
        sizes = list(map(len, first_windows(self.data.tokenizer, texts))) if workers() > 1 else None
        return np.array(own_share(range(len(texts)), sizes), np.int64)

    def _outputs(self, texts: list[str]) -> tuple[Tensor, Tensor]:
        features = self.model.features(*embed(self.model, first_windows(self.data.tokenizer, texts)))
        return features, self.model.classifier(features)

    def __call__(self, whole: Examples) -> Iterator[Tensor]:
        """This worker's share of one step's loss, in parts. The adversary uses the gradient of the first."""
        rule, batch = self.data.rule, whole.take(own := self._own_rows(whole.texts))
        encodings, vectors, features = self._forward(batch)
        logits = self.model.classifier(features)
        loss = (each := _loss(rule, logits, batch.targets)).mean()
        if batch.teacher_logits is not None:
            loss = (loss + distillation_loss(rule, features, logits, batch)) / 2
        yield loss * len(batch) / len(whole)
        if self.spliced:
            made = next(self.spliced)
            made = made.take(self._own_rows(made.texts))
            yield (
                SPLICED_WEIGHT * distillation_loss(rule, *self._outputs(made.texts), made) * len(made) / BATCH
            )
        self.clean_steps -= 1
        if self.clean_steps >= 0 or not self.data.adversarial:
            return
        # Every worker draws for the whole batch, so that all draw the same numbers however many there are.
        padded = self.padder(whole) if rule.flagged and self.rng.random() < PADDED_SHARE else None
        luck, chances = self.rng.random(len(whole))[own], np.ones(len(batch))
        if not (padded or self.data.edits.other_words):
            chances = np.clip(each.detach().cpu().numpy() / HARD_LOSS, LEAST_CHANCE, 1)
        # Editing a text that is already misread would only cost clean accuracy.
        seen = logits.detach().float().cpu().numpy()
        rows = np.flatnonzero((rule.verdict(seen) == batch.truth).all(1) & (luck < chances))
        assert vectors.grad is not None
        gradients = vectors.grad.float().cpu().numpy()
        texts = [self.adversary.edit(batch.texts[i], encodings[i], gradients[i]) for i in rows]
        self.recent.extend(zip(texts, batch.targets[rows], strict=True))
        targets = ((1 - CONSISTENCY) * batch.targets + CONSISTENCY * rule.scores(seen))[rows]
        if padded:
            padded = padded.take(own[rows])
            texts, targets = padded.texts, np.maximum(targets, padded.targets)
        weights = EDITED_WEIGHT / len(whole) / chances[rows]
        yield from self._edited_loss(list(zip(texts, targets.tolist(), weights.tolist(), strict=True)))

    def _edited_loss(self, own: list[tuple[str, list[float], float]]) -> Iterator[Tensor]:
        """Each worker has edited some texts, each with a target and a weight. All are shared out afresh."""
        every = list(chain(*gathered(own)))
        if share := [every[row] for row in self._own_rows([text for text, _, _ in every])]:
            texts, targets, weights = zip(*share, strict=True)
            losses = _loss(self.data.rule, self._outputs(list(texts))[1], np.array(targets, np.float32))
            yield (losses * losses.new_tensor(weights)).sum()


def attack(model: Model, data: TrainingData, examples: Examples) -> Examples:
    """The examples as the adversary edits them, shortest first."""
    if not data.adversarial:
        return examples
    objective, order = Objective(model, data, data.seed), np.argsort([len(text) for text in examples.texts])
    groups = np.split(order, range(BATCH, len(order), BATCH))
    own = [(int(rows[0]), objective.attack(examples.take(rows))) for rows in own_share(groups)]
    edited = dict(pair for share in gathered(own) for pair in share)
    return Examples([text for rows in groups for text in edited[rows[0]]], examples.targets[order])
