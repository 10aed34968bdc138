"""The audit's worker: holds one target, and attacks a few examples at a time."""

import os
import random
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hedgerow.attacks.lockstep import Fetch, run_together
from hedgerow.attacks.oracles import BundleOracle, Oracle, OutsideOracle, fetch_logits
from hedgerow.attacks.scoring import Attempt, Example, attack_example
from hedgerow.attacks.targets import BlackBox
from hedgerow.attacks.victim import Background
from hedgerow.config import AuditConfig
from hedgerow.runtime.bundle import unpack
from hedgerow.runtime.classifier import Classifier


class Auditor:
    def __init__(
        self, target: BlackBox | Mapping[str, bytes], background: Background, config: AuditConfig
    ) -> None:
        """A bundle arrives as its contents, since this node may not see the driver's disk."""
        os.environ["TOKENIZERS_PARALLELISM"] = "false"  # every core has a worker of its own
        self.background, self.config = background, config
        if isinstance(target, BlackBox):
            self.target: BlackBox | Classifier = target
            return
        with tempfile.TemporaryDirectory() as folder:
            self.target = Classifier(unpack(target, Path(folder))).loaded()

    def attack(self, examples: Sequence[Example]) -> list[Attempt]:
        rng = np.random.default_rng([self.config.seed, examples[0].row])
        random.seed(seed := int(rng.integers(2**32)))  # OpenAttack draws from both global generators
        np.random.seed(seed)
        self.background.learnt.clear()  # or results would depend on which worker had which examples
        oracles: list[Oracle]
        if isinstance(self.target, BlackBox):
            fetch: Fetch = self.target.fetch
            oracles = [OutsideOracle(self.target.repeatable) for _ in examples]
        else:
            fetch = partial(fetch_logits, self.target, rng)
            oracles = [BundleOracle(self.target, rng) for _ in examples]
        jobs = [
            partial(attack_example, *pair, self.background, self.config)
            for pair in zip(examples, oracles, strict=True)
        ]
        return [attempt for attempts in run_together(jobs, fetch) for attempt in attempts]
