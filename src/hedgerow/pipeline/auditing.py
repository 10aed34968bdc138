"""An audit: check the targets, sample the examples, attack them on Ray, and write the report."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import ray
from ray.util import ActorPool
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from hedgerow.actors.auditor import Auditor
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.goal import Labels, holding
from hedgerow.attacks.report import PAGE, SUMMARY, Audited, write_report
from hedgerow.attacks.resources import pretrained
from hedgerow.attacks.results import AuditReport
from hedgerow.attacks.scoring import Attempt, Example
from hedgerow.attacks.summary import summarise
from hedgerow.attacks.targets import BlackBox
from hedgerow.attacks.victim import Background
from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import Workspace, fingerprint, workspace
from hedgerow.config import AuditConfig, DataConfig, require
from hedgerow.data.labelled import Labelled, classes_of, read_labelled
from hedgerow.data.split import equal_sample, strata
from hedgerow.decision import HOLDS_FROM, DecisionRule
from hedgerow.metrics import Ints
from hedgerow.pipeline.targets import KEY_VARIABLES, Target, TargetLike, open_target
from hedgerow.progress import say, track
from hedgerow.runtime.version import cores

TOGETHER = 8  # examples whose queries are batched, and the unit of resuming
BACKGROUND_TEXTS = 100  # of each class
CHECKPOINT = "attempts.json"


@dataclass(frozen=True)
class _Sample:
    """Rows of the file, the same for every target."""

    weights: dict[int, float]  # for each row to attack, how many of the file's it stands for
    background: Ints


@dataclass(frozen=True)
class _Plan:
    """The sample under one target's labels. `rule` has the audit's flagged labels, not a bundle's own."""

    target: Target
    rule: DecisionRule
    examples: list[Example]
    background: Background


def _sample(data: Labelled, config: AuditConfig) -> _Sample:
    classes = strata(data.targets >= HOLDS_FROM)
    present = np.unique(classes)
    require(
        config.examples >= len(present), f"--examples must be at least {len(present)}, one for each label."
    )
    rows, spare = equal_sample(classes, config.examples, config.seed)
    weights = np.bincount(classes)[classes[rows]] / np.bincount(classes[rows])[classes[rows]]
    others = np.concatenate([spare, rows])
    background = np.concatenate([others[classes[others] == c][:BACKGROUND_TEXTS] for c in present])
    return _Sample(dict(zip(rows.tolist(), weights.tolist(), strict=True)), background)


def _plan(target: Target, source: str | Path, data: Labelled, sample: _Sample, flag: Sequence[str]) -> _Plan:
    name, labels, multi_label = target.name, target.labels, target.rule.multi_label
    truth = data.targets_for(labels, multi_label, f"{source} has a label that {name} lacks:") >= HOLDS_FROM
    flagged = classes_of(flag, labels, f"--flag names a label that {name} lacks:").tolist()
    if not multi_label:
        require(len(labels) > 1, f"{name} has only one label, so there is nothing to evade.")
        require(len(set(flagged)) < len(labels), f"{name} needs at least one label that is not flagged.")
    by_labels: dict[Labels, list[str]] = {}
    for row in sample.background:
        by_labels.setdefault(holding(truth[row]), []).append(data.texts[row])
    examples = [Example(row, data.texts[row], holding(truth[row])) for row in sample.weights]
    rule = replace(target.rule, flagged=tuple(dict.fromkeys(flagged)))
    return _Plan(target, rule, examples, Background(dict(sorted(by_labels.items()))))


def _workers(plan: _Plan, config: AuditConfig, most: int) -> list[Any]:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    # On another node, a loopback address would be someone else's, and would get the key.
    placement: Any = here if plan.target.local else "SPREAD"
    # Workers reserve no CPU, so that they also start on a cluster whose CPUs others hold.
    actor: Any = ray.remote(num_cpus=0, scheduling_strategy=placement)(Auditor)
    shipped, cpus = ray.put(plan.target.shipped), int(ray.cluster_resources().get("CPU", 1))
    count = min(most, cpus, cores() if plan.target.local else cpus)
    return [actor.remote(shipped, plan.rule, plan.background, config) for _ in range(count)]


def _attempts(plan: _Plan, config: AuditConfig, work: Workspace) -> list[Attempt]:
    target, examples = plan.target, plan.examples
    key = fingerprint(target.identity, target.labels, plan.rule, examples, plan.background, config)
    groups = {
        f"attempts-{fingerprint(key, start)}": examples[start : start + TOGETHER]
        for start in range(0, len(examples), TOGETHER)
    }
    waiting = [name for name in groups if not work.has(name)]
    if len(waiting) < len(groups):
        say(f"Resuming: {len(groups) - len(waiting)} of {len(groups)} groups of examples are done.")
    workers = _workers(plan, config, len(waiting))

    def finished() -> Iterator[int]:
        names = {group[0].row: name for name, group in groups.items()}
        for attempts in ActorPool(workers).map_unordered(
            lambda w, name: w.attack.remote(groups[name]), waiting
        ):
            name = names[attempts[0].row]
            work.save(name, {CHECKPOINT: json.dumps(list(map(asdict, attempts))).encode()})
            yield len(groups[name])

    try:
        for _ in track(
            finished(), sum(len(groups[name]) for name in waiting), f"attacking {target.name}", int
        ):
            pass
    finally:
        for worker in workers:
            ray.kill(worker)
    return [
        Attempt(**stored | {"gold": tuple(stored["gold"]), "verdict": tuple(stored["verdict"])})
        for name in groups
        for stored in json.loads(work.load(name)[CHECKPOINT])
    ]


def _audit_one(plan: _Plan, sample: _Sample, config: AuditConfig, work: Workspace) -> Audited:
    target, attempts = plan.target, _attempts(plan, config, work)
    inside = not isinstance(target.shipped, BlackBox)
    summary = summarise(
        target.name, attempts, config.attacks, target.labels, plan.rule, sample.weights, inside
    )
    return Audited(summary, attempts, target.labels)


def audit(
    given: Sequence[TargetLike],
    source: str | Path,
    out: Path,
    columns: DataConfig,
    config: AuditConfig,
    labels: Sequence[str],
    address: str | None,
) -> AuditReport:
    """Audit one target, or two on the same examples. Every mistake is refused before Ray starts."""
    unknown = [name for name in config.attacks if name not in ATTACKS]
    require(
        not unknown, f'there is no attack "{unknown and unknown[0]}" (there are: all, {", ".join(ATTACKS)}).'
    )
    foreign = out.is_file() or ((out / PAGE).exists() and not (out / SUMMARY).exists())
    require(
        not foreign, f"writing to {out} would replace a file that is not an audit's: choose another --out."
    )
    targets = [open_target(target, labels, key) for target, key in zip(given, KEY_VARIABLES, strict=False)]
    data = read_labelled(source, columns, next((t.labels for t in targets if t.rule.multi_label), ()))
    own_flags = (tuple(t.labels[c] for c in t.rule.flagged) for t in targets if t.rule.flagged)
    flag, sample = columns.flag or next(own_flags, ()), _sample(data, config)
    plans = [_plan(target.for_file(data), source, data, sample, flag) for target in targets]
    # Fetched now, so that a failure is one sentence and not an error for every example.
    for model in {model for name in config.attacks for model in ATTACKS[name].models}:
        pretrained(*model)
    with workspace(out.resolve()) as work, session(address):
        audits = [_audit_one(plan, sample, config, work) for plan in plans]
        settings = {**asdict(config), "attacks": list(config.attacks)}
        report = cast(AuditReport, {**audits[0].summary, "settings": settings})
        if len(audits) > 1:
            report["compare"] = audits[1].summary
        write_report(out, report, audits)
        work.forget_used()  # what lies behind a URL or a function can change, so no finished audit is reused
    say(f"Wrote {out / PAGE}.")
    return report
