"""One trial: finish a rung on its own partition, give it heads, and export it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from hedgerow.config import VERSIONS
from hedgerow.data.split import partition
from hedgerow.export.parity import Exported, checked_export
from hedgerow.metrics import Ints, best_temperature
from hedgerow.runtime.tokens import first_windows, per_text, tokenize
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import infer
from hedgerow.training.fitting import fit
from hedgerow.training.heads import Heads
from hedgerow.training.loop import best_device
from hedgerow.training.objective import attack
from hedgerow.training.transformer import Model, Transformer

FINISHING_LR_SCALE = 0.4
HEAD_TEXTS, CALIBRATION_TEXTS = 512, 256


@dataclass(frozen=True)
class Trial:
    rate: int
    part: int
    steps: int  # with none, the rung stays frozen
    heads: bool = True  # whether to train them
    lr_scale: float = FINISHING_LR_SCALE


@dataclass(frozen=True)
class Candidate:
    """Its logits are for the validation texts, followed by the attacked ones."""

    rate: int
    exported: Exported
    verdicts: Ints  # on the validation texts
    widths: list[int]
    zeros: float
    model: Model


def run_trial(
    model: Model, task: TrainingData, attacked: list[str], trial: Trial, go_on: Callable[[Ints], bool]
) -> Candidate | None:
    """`go_on` hears the validation verdicts after finishing, and may stop the trial there."""
    seed = task.seed + 1000 * (trial.part + 1) + trial.rate
    torch.manual_seed(seed)
    model, rng = copy.deepcopy(model).to(best_device()), np.random.default_rng(seed)
    own = task.train.take(partition(task.train.classes, trial.part, VERSIONS, task.seed))
    if trial.steps:
        edited = fit(
            model, task, own, trial.steps, f"{trial.rate}% trial", seed=seed, lr_scale=trial.lr_scale
        )
    elif trial.heads:
        edited = attack(model, task, own.at_most(HEAD_TEXTS // 2, rng))

    texts = tokenize(task.tokenizer, task.validation.texts + attacked)
    features, logits = infer(model, [window for text in texts for window in text], exact=True)
    held = len(task.validation)
    if not go_on(per_text(logits[:, None], texts, task.flagged)[:held, 0].argmax(1)):
        return None

    heads = Heads(model.classifier)
    if trial.heads:
        seen = own.at_most(HEAD_TEXTS, rng) + edited.sample(HEAD_TEXTS // 2, rng)
        heads.learn(infer(model, first_windows(task.tokenizer, seen.texts))[0], seen.classes, seed)
    expected = per_text(heads.noiseless_logits(features)[:, None], texts, task.flagged)[:, 0]
    heads.temperature = best_temperature(task.validation.classes, expected[:held])

    calibration = first_windows(task.tokenizer, own.balanced(CALIBRATION_TEXTS, rng).texts)
    exported = checked_export(
        model.cpu(), heads, calibration, texts, expected / heads.temperature, task.flagged
    )
    if exported is None:
        return None
    zeros = sum(int((matrix == 0).sum()) for matrix in model.matrices) / model.block_weights
    widths = [sublayer.width for sublayer in model.sublayers] if isinstance(model, Transformer) else []
    return Candidate(trial.rate, exported, exported.logits[:held, 0].argmax(1), widths, zeros, model)
