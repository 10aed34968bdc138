"""Fine-tuning the dense model, which then teaches every cut one."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from hedgerow.metrics import Floats
from hedgerow.training.data import TrainingData
from hedgerow.training.fitting import fit
from hedgerow.training.judging import QualityCheck, whole_text_logits
from hedgerow.training.loop import best_device
from hedgerow.training.objective import attack
from hedgerow.training.splicing import splice
from hedgerow.training.transformer import Model

ATTACKED_TEXTS = 256
SPLICED_FOR_EACH = 2  # real text that the dense model teaches


@dataclass(frozen=True)
class Teacher:
    model: Model
    task: TrainingData  # its training examples carry this model's outputs
    logits: Floats  # on the validation split
    attacked: list[str]  # validation texts, edited against this model

    def gate(self, max_drop: float) -> QualityCheck:
        return QualityCheck(self.task.validation.classes, self.logits, max_drop)


def taught(model: Model, task: TrainingData, texts: int) -> TrainingData:
    spliced = splice(task.train, SPLICED_FOR_EACH * texts, task.seed).taught_by(model, task.tokenizer)
    return replace(task, train=task.train.taught_by(model, task.tokenizer), spliced=spliced)


def train_teacher(
    model: Model,
    task: TrainingData,
    steps: int,
    clean_steps: int,
    most_taught: int,
    lr_scale: float = 1.0,
    learn_embeddings: bool = True,
) -> Teacher:
    """The first `clean_steps` have no adversary: a model must know the task before its gradient helps."""
    torch.manual_seed(task.seed)
    model, rng = model.to(best_device()), np.random.default_rng(task.seed)
    if steps:
        fit(
            model,
            task,
            task.train,
            steps,
            "dense model",
            seed=task.seed,
            clean_steps=clean_steps,
            lr_scale=lr_scale,
            learn_embeddings=learn_embeddings,
        )
    logits = whole_text_logits(model, task, task.validation.texts)
    attacked = attack(model, task, task.validation.sample(ATTACKED_TEXTS, rng)).texts if most_taught else []
    if most_taught:
        task = taught(model, replace(task, train=task.train.at_most(most_taught, rng)), most_taught)
    return Teacher(model.cpu(), task, logits, attacked)
