"""The audit's worker: holds one target, and attacks a few examples at a time."""

import os
import random
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from hedgerow.attacks.backend import CachingBackend
from hedgerow.attacks.lockstep import Fetch, run_together
from hedgerow.attacks.oracles import BundleOracle, Oracle, OutsideOracle
from hedgerow.attacks.scoring import Attempt, Example, attack_example
from hedgerow.attacks.targets import BlackBox
from hedgerow.attacks.victim import Background
from hedgerow.config import AuditConfig
from hedgerow.decision import DecisionRule
from hedgerow.runtime.bundle import unpack
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.routing import gumbel_noise

SPARE_DRAWS = 16  # of the gate's noise, from which a bundle's redraws are simulated


class Auditor:
    """A bundle arrives as its contents, since this node may not see the driver's disk."""

    def __init__(
        self,
        target: BlackBox | Mapping[str, bytes],
        rule: DecisionRule,
        background: Background,
        config: AuditConfig,
    ) -> None:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"  # every core has a worker of its own
        self.rule, self.background, self.config = rule, background, config
        self.target = target if isinstance(target, BlackBox) else Classifier(unpack(target)).loaded()

    def named(self, name: str, examples: Sequence[Example]) -> tuple[str, list[Attempt]]:
        """`attack`, beside a name by which to know its result."""
        return name, self.attack(examples)

    def attack(self, examples: Sequence[Example]) -> list[Attempt]:
        """Every attempt on these examples, in their order."""
        rng = np.random.default_rng([self.config.seed, examples[0].row])
        random.seed(seed := int(rng.integers(2**32)))  # OpenAttack draws from both global generators
        np.random.seed(seed)
        oracles: list[Oracle]
        if isinstance(self.target, BlackBox):
            fetch: Fetch = self.target.fetch
            oracles = [OutsideOracle(self.target.deterministic) for _ in examples]
        else:
            backend = CachingBackend(self.target.backend, gumbel_noise(1, rng, SPARE_DRAWS)[0])
            fetch = backend.fetch
            oracles = [BundleOracle(self.target.bundle.info, backend, rng) for _ in examples]
        jobs = [
            partial(attack_example, example, oracle, self.rule, self.background, self.config)
            for example, oracle in zip(examples, oracles, strict=True)
        ]
        return [attempt for attempts in run_together(jobs, fetch) for attempt in attempts]
