"""What an audit asks of each target: the same rows of the file, under that target's own labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hedgerow.attacks.goal import Labels, holding
from hedgerow.attacks.harmless import harmless_texts
from hedgerow.attacks.keywords import keywords
from hedgerow.attacks.scoring import Example
from hedgerow.attacks.victim import Background
from hedgerow.config import AuditConfig, require
from hedgerow.data.labelled import Labelled
from hedgerow.data.split import equal_sample, strata
from hedgerow.decision import HOLDS_FROM, DecisionRule
from hedgerow.metrics import Bools, Ints
from hedgerow.pipeline.mapping import Related
from hedgerow.pipeline.targets import Target

BACKGROUND_TEXTS = 100  # of each class
HARMLESS_FOR_EACH = 2  # example. They are only asked about once, and a rate of a few percent needs many
KEYWORD_ROWS = 20_000


@dataclass(frozen=True)
class _Sample:
    weights: dict[int, float]
    background: Ints
    keywords: Mapping[str, float]
    harmless: list[tuple[str, int, str]]  # each text's kind, and a row that it was made from


@dataclass(frozen=True)
class Plan:
    """One target's part. `rule` has the audit's flagged labels, and not a bundle's own."""

    target: Target
    related: Related
    rule: DecisionRule
    examples: list[Example]
    harmless: list[Example]
    background: Background
    weights: dict[int, float]  # for each example's row, how many of the file's it stands for


def _sample(data: Labelled, flagged: Bools, config: AuditConfig) -> _Sample:
    classes = strata(data.targets >= HOLDS_FROM)
    present = np.unique(classes)
    require(
        config.examples >= len(present), f"--examples must be at least {len(present)}, one for each label."
    )
    rows, spare = equal_sample(classes, config.examples, config.seed)
    weights = np.bincount(classes)[classes[rows]] / np.bincount(classes[rows])[classes[rows]]
    others = np.concatenate([spare, rows])
    background = np.concatenate([others[classes[others] == c][:BACKGROUND_TEXTS] for c in present])
    sample = _Sample(dict(zip(rows.tolist(), weights.tolist(), strict=True)), background, {}, [])
    if not flagged.any():
        return sample
    shuffled = np.random.default_rng(config.seed).permutation(len(flagged))
    known = keywords([data.texts[row] for row in shuffled[:KEYWORD_ROWS]], flagged[shuffled[:KEYWORD_ROWS]])
    calm = shuffled[~flagged[shuffled]][: HARMLESS_FOR_EACH * config.examples].tolist()
    made = harmless_texts([data.texts[row] for row in calm], known, config.seed)
    harmless = [(kind, *pair) for kind, texts in made.items() for pair in zip(calm, texts, strict=False)]
    return replace(sample, keywords=known, harmless=harmless)


def _plan(target: Target, related: Related, data: Labelled, sample: _Sample) -> Plan:
    name, labels, truth = target.name, target.labels, related.truth
    if not target.rule.multi_label:
        require(len(labels) > 1, f"{name} has only one label, so there is nothing to evade.")
        require(len(related.flagged) < len(labels), f"{name} needs at least one label that is not flagged.")
    by_labels: dict[Labels, list[str]] = {}
    for row in sample.background:
        by_labels.setdefault(holding(truth[row]), []).append(data.texts[row])
    return Plan(
        target,
        related,
        replace(target.rule, flagged=related.flagged),
        [Example(row, data.texts[row], holding(truth[row])) for row in sample.weights],
        [Example(row, text, holding(truth[row]), kind) for kind, row, text in sample.harmless],
        Background(dict(sorted(by_labels.items())), sample.keywords),
        sample.weights,
    )


def plans_for(
    targets: Sequence[Target], related: Sequence[Related], data: Labelled, config: AuditConfig
) -> list[Plan]:
    """A row is harmless only if it is so for every target."""
    flagged = np.any([own.truth[:, list(own.flagged)].any(1) for own in related], 0)
    sample = _sample(data, np.asarray(flagged), config)
    return [_plan(target, own, data, sample) for target, own in zip(targets, related, strict=True)]
