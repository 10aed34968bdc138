"""One trial: finish a rung on its own partition, give it heads, and export it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from hedgerow.config import VERSIONS
from hedgerow.data.split import partition
from hedgerow.export.parity import Exported, checked_export
from hedgerow.metrics import Bools, Floats
from hedgerow.runtime.tokens import first_windows, tokenize
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import infer
from hedgerow.training.fitting import fit
from hedgerow.training.heads import Heads
from hedgerow.training.judging import flat, pooled
from hedgerow.training.loop import best_device
from hedgerow.training.objective import attack
from hedgerow.training.teacher import ATTACKED_PROBES
from hedgerow.training.transformer import Model, Transformer

FINISHING_LR_SCALE = 0.4
HEAD_TEXTS, CALIBRATION_TEXTS = 512, 256


@dataclass(frozen=True)
class Trial:
    """The plan for one version."""

    rate: int
    part: int | None  # its third of the training rows. A bundle's only version has them all
    steps: int  # with none, the rung stays frozen
    heads: bool = True  # whether to train them
    lr_scale: float = FINISHING_LR_SCALE


@dataclass(frozen=True)
class Candidate:
    """A finished trial. Its logits are for the validation texts, followed by the teacher's probes."""

    trial: Trial
    exported: Exported
    verdicts: Bools  # on the validation texts
    widths: list[int]
    zeros: float
    model: Model


def run_trial(
    model: Model, data: TrainingData, probes: list[str], trial: Trial, go_on: Callable[[Floats], bool]
) -> Candidate | None:
    """`go_on` hears the validation logits after finishing, and may stop the trial there."""
    seed, rule = data.seed + 1000 * ((trial.part or 0) + 1) + trial.rate, data.rule
    torch.manual_seed(seed)
    model, rng, own = copy.deepcopy(model).to(best_device()), np.random.default_rng(seed), data.train
    if trial.part is not None:
        own = own.take(partition(own.classes, trial.part, VERSIONS, data.seed))
    if trial.steps:
        edited = fit(
            model, data, own, trial.steps, f"{trial.rate}% trial", seed=seed, lr_scale=trial.lr_scale
        )
    elif trial.heads:
        edited = attack(model, data, own.at_most(HEAD_TEXTS // 2, rng))

    texts, held = tokenize(data.tokenizer, data.validation.texts + probes), len(data.validation)
    checked = texts[: held + ATTACKED_PROBES]
    features, logits = infer(model, flat(checked), exact=True)
    if not go_on(pooled(rule, logits, checked)[:held]):
        return None

    heads = Heads(model.classifier)
    if trial.heads:
        seen = own.at_most(HEAD_TEXTS, rng) + edited.sample(HEAD_TEXTS // 2, rng)
        heads.learn(rule, infer(model, first_windows(data.tokenizer, seen.texts))[0], seen, seed)
    expected = pooled(rule, heads.noiseless_logits(features), checked)
    heads.calibration = rule.calibration(expected[:held], data.validation.targets)

    calibration = first_windows(data.tokenizer, own.balanced(CALIBRATION_TEXTS, rng).texts)
    exported = checked_export(model.cpu(), heads, rule, calibration, texts, heads.calibration(expected))
    if exported is None:
        return None
    zeros = sum(int((matrix == 0).sum()) for matrix in model.matrices) / model.block_weights
    widths = [sublayer.width for sublayer in model.sublayers] if isinstance(model, Transformer) else []
    return Candidate(trial, exported, rule.verdict(exported.logits[:held, 0]), widths, zeros, model)
