"""One trial: finish a rung on its own partition, give it heads, and export it."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from hedgerow.compression.costs import Costs
from hedgerow.compression.zeroing import share_of_zeros, zero_smallest
from hedgerow.config import VERSIONS
from hedgerow.data.split import partition
from hedgerow.export.parity import Exported, checked_export
from hedgerow.metrics import Bools
from hedgerow.runtime.tokens import first_windows, tokenize
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import infer
from hedgerow.training.fitting import fit, usual_learning_rate
from hedgerow.training.heads import Heads
from hedgerow.training.judging import flat, pooled
from hedgerow.training.loop import best_device
from hedgerow.training.objective import attack
from hedgerow.training.teacher import ATTACKED_PROBES
from hedgerow.training.transformer import Model, Transformer

HEAD_TEXTS, CALIBRATION_TEXTS = 512, 256
SPOT_CHECKED = 400  # texts on which a file is compared with its torch model, which is several times slower
TRIALS = "trials"  # their stage, and their folder in TensorBoard
ZEROS_WORTH = 0.5  # so a version with a tenth more of its weights zero is worth about 5% more time
SPARSITY_SLACK = 0.03  # a rung's zeros are placed from samples of its weights, so their share is not exact


@dataclass(frozen=True)
class Trial:
    """The plan for one version."""

    rate: int
    part: int | None  # its third of the training rows. A bundle's only version has them all
    steps: int  # with none, the rung stays frozen
    sparsity: int = 0  # the percentage of its weights that is zero, unless its rung has more
    learning_rate: float = 0.0
    heads: bool = True  # whether to train them

    @property
    def point(self) -> dict[str, float]:
        """Where it lies in the search space."""
        own = {"rate": self.rate, "sparsity": self.sparsity, "learning_rate": self.learning_rate}
        return own | {"partition": (self.part or 0) + 1}

    @property
    def title(self) -> str:
        """Its name in Tune and TensorBoard."""
        return "rate{rate}-sparsity{sparsity}-lr{learning_rate:g}-part{partition}".format_map(self.point)

    @property
    def run(self) -> str:
        """What its training curve is called. Tune's own logger has the folder above to itself."""
        return f"{TRIALS}/{self.title}/finishing"


@dataclass(frozen=True)
class Candidate:
    """A finished trial. Its logits are for the validation texts, followed by the teacher's probes."""

    trial: Trial
    exported: Exported
    verdicts: Bools  # on the validation texts
    widths: list[int]
    zeros: float
    model: Model

    @cached_property
    def cost(self) -> float:
        """What the sweep minimises: the modelled time, less a little for zeros, which make a file smaller."""
        time = Costs(self.model)(self.widths) if isinstance(self.model, Transformer) else 1.15 - self.zeros
        return time * (1 - ZEROS_WORTH * self.zeros)


def run_trial(
    model: Model, data: TrainingData, probes: list[str], trial: Trial, seconds: float = math.inf
) -> Candidate | None:
    """It trains for at most `seconds`. There is no candidate if exporting would change its scores."""
    seed, rule = data.seed + 1000 * ((trial.part or 0) + 1) + trial.rate, data.rule
    torch.manual_seed(seed)
    model, rng, own = copy.deepcopy(model), np.random.default_rng(seed), data.train
    sparsity = trial.sparsity / 100 if isinstance(model, Transformer) else 0  # any other's rate is its zeros
    if sparsity > share_of_zeros(model.matrices) + SPARSITY_SLACK:
        for matrix in model.matrices:
            zero_smallest(matrix, sparsity, sparsity)
    model.to(best_device())
    if trial.part is not None:
        own = own.take(partition(own.classes, trial.part, VERSIONS, data.seed))
    if trial.steps:
        lr_scale = trial.learning_rate / usual_learning_rate(model)
        edited = fit(model, data, own, trial.steps, trial.run, seed=seed, lr_scale=lr_scale, seconds=seconds)
    elif trial.heads:
        edited = attack(model, data, own.at_most(HEAD_TEXTS // 2, rng))

    heads = Heads(model.classifier)
    if trial.heads:
        seen = own.at_most(HEAD_TEXTS, rng) + edited.sample(HEAD_TEXTS // 2, rng)
        heads.learn(rule, infer(model, first_windows(data.tokenizer, seen.texts))[0], seen, seed)

    texts, targets = tokenize(data.tokenizer, data.validation.texts + probes), data.validation.targets
    real = len(targets) + min(len(targets), ATTACKED_PROBES, len(probes))  # the spliced probes come last
    checked = texts[rows := slice(0, real, -(-real // SPOT_CHECKED))]
    expected = pooled(rule, heads.noiseless_logits(infer(model, flat(checked), exact=True)[0]), checked)
    calibration = first_windows(data.tokenizer, own.balanced(CALIBRATION_TEXTS, rng).texts)
    exported = checked_export(model.cpu(), heads, rule, calibration, texts, targets, expected, rows)
    if exported is None:
        return None
    verdicts = rule.verdict(exported.logits[: len(targets), 0])
    widths = [sublayer.width for sublayer in model.sublayers] if isinstance(model, Transformer) else []
    return Candidate(trial, exported, verdicts, widths, share_of_zeros(model.matrices), model)
