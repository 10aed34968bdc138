"""What the classifier is trained on: labels, the dense model's outputs, and edited texts."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from tokenizers import Encoding
from torch import Tensor
from torch.nn import functional as F

from hedgerow.runtime.tokens import first_windows
from hedgerow.training.adversary import Adversary
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import BATCH, Examples, batches, embed
from hedgerow.training.loop import mixed_precision
from hedgerow.training.transformer import Model

TEMPERATURE = 2.0
FEATURE_WEIGHT = 0.5
EDITED_WEIGHT, SPLICED_WEIGHT = 1.5, 1.5
CONSISTENCY = 0.4  # the share of an edited text's target that is the clean text's own prediction
PADDED_SHARE = 0.15  # of the batches, where there are flagged labels to hide


def distillation_loss(features: Tensor, logits: Tensor, examples: Examples) -> Tensor:
    """Distillation: match the dense model's softened scores and its pooled state."""
    wanted_features = torch.tensor(examples.teacher_features, device=logits.device)
    wanted = torch.tensor(examples.teacher_logits, device=logits.device)
    scores = F.kl_div(
        F.log_softmax(logits / TEMPERATURE, 1), F.softmax(wanted / TEMPERATURE, 1), reduction="batchmean"
    )
    state = (features - wanted_features).square().mean() / wanted_features.square().mean()
    return TEMPERATURE**2 * scores + FEATURE_WEIGHT * state


class Objective:
    """Each batch is learnt clean, and again as the adversary edits it, beside a batch of spliced texts."""

    def __init__(self, model: Model, task: TrainingData, seed: int, clean_steps: int = 0) -> None:
        self.model, self.task, self.clean_steps = model, task, clean_steps
        self.rng = np.random.default_rng(seed)
        self.adversary = Adversary(
            task.tokenizer, model.token_embeddings.detach().cpu().numpy(), task.vocabulary
        )
        self.spliced = batches(task.spliced, np.random.default_rng([seed, 1])) if task.spliced else None
        self.harmless = np.flatnonzero(~np.isin(task.train.classes, task.flagged))
        self.recent: deque[tuple[str, int]] = deque(maxlen=512)  # edited texts and their classes

    def _forward(self, batch: Examples) -> tuple[list[Encoding], Tensor, Tensor]:
        encodings = self.task.tokenizer.encode_batch(batch.texts)
        vectors, mask = embed(self.model, [encoding.ids for encoding in encodings])
        vectors.requires_grad_().retain_grad()
        return encodings, vectors, self.model.features(vectors, mask)

    def attack(self, batch: Examples) -> list[str]:
        with mixed_precision(self.model.token_embeddings.device):
            encodings, vectors, features = self._forward(batch)
        loss = F.cross_entropy(
            self.model.classifier(features.float()), torch.tensor(batch.classes, device=vectors.device)
        )
        gradients = torch.autograd.grad(loss, vectors)[0].cpu().numpy()
        return list(map(self.adversary.edit, batch.texts, encodings, gradients))

    def __call__(self, batch: Examples) -> Iterator[Tensor]:
        model, tokenizer = self.model, self.task.tokenizer
        encodings, vectors, features = self._forward(batch)
        logits, classes = model.classifier(features), torch.tensor(batch.classes, device=vectors.device)
        loss = F.cross_entropy(logits, classes)
        if batch.teacher_logits is not None:
            loss = (loss + distillation_loss(features, logits, batch)) / 2
        yield loss
        if self.spliced:
            made = next(self.spliced)
            states = model.features(*embed(model, first_windows(tokenizer, made.texts)))
            yield SPLICED_WEIGHT * distillation_loss(states, model.classifier(states), made)
        self.clean_steps -= 1
        right = np.flatnonzero((logits.argmax(1) == classes).cpu().numpy())
        if self.clean_steps >= 0 or not len(right) or not self.task.adversarial:
            return
        # Editing a text that is already misread would only cost clean accuracy.
        assert vectors.grad is not None
        gradients = vectors.grad.float().cpu().numpy()
        edited = [self.adversary.edit(batch.texts[i], encodings[i], gradients[i]) for i in right]
        self.recent.extend(zip(edited, batch.classes[right], strict=True))
        if self.task.flagged and self.rng.random() < PADDED_SHARE:
            edited = [self._padded(batch.texts[i]) for i in right]
        target = torch.lerp(
            F.one_hot(classes, logits.shape[1]).float(), logits.detach().float().softmax(1), CONSISTENCY
        )
        attacked = model.classifier(model.features(*embed(model, first_windows(tokenizer, edited))))
        yield EDITED_WEIGHT * F.cross_entropy(attacked, target[right], reduction="sum") / len(batch)

    def _padded(self, text: str) -> str:
        """Harmless texts around it change no text's label. At most one goes first, so it stays in view."""
        rows = self.rng.choice(self.harmless, self.rng.integers(1, 4))
        parts = [self.task.train.texts[row] for row in rows]
        parts.insert(int(self.rng.integers(2)) if len(parts[0]) < 200 else 0, text)
        return " ".join(parts)


def attack(model: Model, task: TrainingData, examples: Examples) -> Examples:
    """The examples as the adversary edits them, shortest first."""
    if not task.adversarial:
        return examples
    objective, order = Objective(model, task, task.seed), np.argsort([len(text) for text in examples.texts])
    groups = np.split(order, range(BATCH, len(order), BATCH))
    return Examples(
        [text for rows in groups for text in objective.attack(examples.take(rows))], examples.classes[order]
    )
