"""Fine-tuning the dense model, which then teaches every cut one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from hedgerow.metrics import Floats
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Encoder, Examples
from hedgerow.training.fitting import fit
from hedgerow.training.judging import QualityCheck, whole_text_logits
from hedgerow.training.loop import best_device
from hedgerow.training.objective import attack
from hedgerow.training.splicing import splice
from hedgerow.training.transformer import Model

ATTACKED_PROBES, SPLICED_PROBES = 256, 1500
SPLICED_FOR_EACH = 2  # real text that the teacher labels
DENSE = "dense model"  # its stage, and its run in TensorBoard
Speedup = Callable[[Model, TrainingData], Encoder | None]  # a quicker way to run the model, if there is one


@dataclass(frozen=True)
class TeacherPlan:
    """How to train it. With no steps it stays frozen, and with no `taught_texts` it will have no students."""

    steps: int = 0
    clean_steps: int = 0  # with no adversary: a model must know the task before its gradient helps
    taught_texts: int = 0
    lr_scale: float = 1.0
    learn_embeddings: bool = True


@dataclass(frozen=True)
class Teacher:
    """The dense model, and what its students need of it."""

    model: Model
    data: (
        TrainingData  # its training examples carry this model's outputs, and its rule this model's thresholds
    )
    logits: Floats  # on the validation split
    probes: list[str]  # attacked and spliced texts that no model trains on, to show where versions disagree

    def check(self, max_drop: float) -> QualityCheck:
        """What its students are judged by."""
        return QualityCheck(self.data.rule, self.data.validation.targets, self.logits, max_drop)


def taught(model: Model, data: TrainingData, texts: int, quicker: Encoder | None = None) -> TrainingData:
    """With the model's outputs on the training texts, and on twice this many spliced ones."""
    made = splice(data.train, SPLICED_FOR_EACH * texts, data.edits, data.seed)
    spliced = Examples(made, np.zeros((len(made), len(data.labels)), np.float32))
    train, spliced = (
        examples.taught_by(model, data.tokenizer, quicker) for examples in (data.train, spliced)
    )
    return replace(data, train=train, spliced=spliced)


def train_teacher(
    model: Model,
    data: TrainingData,
    plan: TeacherPlan,
    seconds: float = math.inf,
    speedup: Speedup | None = None,
) -> Teacher:
    """Trains the model in place, for at most `seconds`."""
    torch.manual_seed(data.seed)
    model, rng = model.to(best_device()), np.random.default_rng(data.seed)
    if plan.steps:
        fit(
            model,
            data,
            data.train,
            plan.steps,
            DENSE,
            seed=data.seed,
            clean_steps=plan.clean_steps,
            lr_scale=plan.lr_scale,
            learn_embeddings=plan.learn_embeddings,
            seconds=seconds,
        )
    logits, probes = whole_text_logits(model, data, data.validation.texts), []
    data = replace(data, rule=data.rule.tuned(data.rule.calibration(logits, data.validation.targets)(logits)))
    if plan.taught_texts:
        probes = attack(model, data, data.validation.sample(ATTACKED_PROBES, rng)).texts
        sources = data.validation + data.train.sample(len(data.validation), rng)
        probes += splice(sources, SPLICED_PROBES, data.edits, data.seed + 1)
        data = replace(data, train=data.train.at_most(plan.taught_texts, rng))
        data = taught(model, data, plan.taught_texts, speedup(model, data) if speedup else None)
    return Teacher(model.cpu(), data, logits, probes)
