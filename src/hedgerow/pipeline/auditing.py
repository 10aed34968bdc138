"""An audit: check the targets, sample the examples, attack them on Ray, and write the report."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import ray
from ray.util import ActorPool
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from hedgerow.actors.auditor import Auditor
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.report import PAGE, SUMMARY, Audited, write_report
from hedgerow.attacks.resources import pretrained
from hedgerow.attacks.results import AuditReport
from hedgerow.attacks.same_words_summary import SameWordsAttempts, at_equal_false_positives
from hedgerow.attacks.scoring import Attempt
from hedgerow.attacks.summary import summarise
from hedgerow.attacks.targets import BlackBox
from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import Workspace, fingerprint, workspace
from hedgerow.config import AuditConfig, DataConfig, require
from hedgerow.data.labelled import read_labelled
from hedgerow.decision import decision_rule
from hedgerow.pipeline.audit_plan import Plan, plans_for
from hedgerow.pipeline.mapping import LabelMap, fitted_to_file, multi_labels, relate
from hedgerow.pipeline.targets import KEY_VARIABLES, TargetLike, open_target
from hedgerow.progress import say, track
from hedgerow.runtime.version import cores

TOGETHER, HARMLESS_TOGETHER = 8, 128  # examples whose queries are batched, and the unit of resuming
CHECKPOINT = "attempts.json"


def _workers(plan: Plan, config: AuditConfig, most: int) -> list[Any]:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    # On another node, a loopback address would be someone else's, and would get the key.
    placement: Any = here if plan.target.local else "SPREAD"
    # Workers reserve no CPU, so that they also start on a cluster whose CPUs others hold.
    actor: Any = ray.remote(num_cpus=0, scheduling_strategy=placement)(Auditor)
    shipped, cpus = ray.put(plan.target.shipped), int(ray.cluster_resources().get("CPU", 1))
    count = min(most, cpus, cores() if plan.target.local else cpus)
    return [actor.remote(shipped, plan.rule, plan.background, config) for _ in range(count)]


def _attempts(plan: Plan, config: AuditConfig, work: Workspace) -> list[Attempt]:
    target = plan.target
    key = fingerprint(target.identity, target.labels, plan.rule, plan.background, config)
    groups = {
        f"attempts-{fingerprint(key, group)}": group
        for examples, size in ((plan.examples, TOGETHER), (plan.harmless, HARMLESS_TOGETHER))
        for group in (examples[start : start + size] for start in range(0, len(examples), size))
    }
    waiting = [name for name in groups if not work.has(name)]
    if len(waiting) < len(groups):
        say(f"Resuming: {len(groups) - len(waiting)} of {len(groups)} groups of examples are done.")
    workers = _workers(plan, config, len(waiting))

    def attacked(names: Iterable[str]) -> int:
        return sum(not example.harmless for name in names for example in groups[name])

    def finished() -> Iterator[int]:
        pool = ActorPool(workers)
        for name, attempts in pool.map_unordered(lambda w, name: w.named.remote(name, groups[name]), waiting):
            work.save(name, {CHECKPOINT: json.dumps(list(map(asdict, attempts))).encode()})
            if count := attacked([name]):
                yield count

    try:
        for _ in track(finished(), attacked(waiting), f"attacking {target.name}", int):
            pass
    finally:
        for worker in workers:
            ray.kill(worker)
    return [
        Attempt(**stored | {"gold": tuple(stored["gold"]), "verdict": tuple(stored["verdict"])})
        for name in groups
        for stored in json.loads(work.load(name)[CHECKPOINT])
    ]


def _audit_one(plan: Plan, config: AuditConfig, work: Workspace) -> tuple[Audited, SameWordsAttempts]:
    target, reported, labels = plan.target, cache(plan.related.as_reported), list(plan.related.reported)
    attempts = [
        replace(one, gold=reported(one.gold), verdict=reported(one.verdict))
        for one in _attempts(plan, config, work)
    ]
    rule = decision_rule(plan.rule.multi_label, [labels.index(name) for name in plan.related.flag])
    inside = not isinstance(target.model, BlackBox)
    summary = summarise(target.name, attempts, config.attacks, labels, rule, plan.weights, inside)
    return Audited(summary, attempts, labels), SameWordsAttempts.among(attempts, rule, plan.weights)


def audit(
    given: Sequence[TargetLike],
    source: str | Path,
    out: Path,
    columns: DataConfig,
    config: AuditConfig,
    labels: Sequence[str],
    pairs: LabelMap,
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
    for target in targets:
        assert target.identity  # which refuses a function that cannot travel
    data = read_labelled(source, columns, multi_labels(targets))
    targets, flag = fitted_to_file(targets, source, data, columns.flag, pairs)
    require(
        bool(flag or config.attacks),
        "--attacks none leaves nothing to run with no flagged label: give --flag.",
    )
    plans = plans_for(
        targets, [relate(target, source, data, flag, pairs) for target in targets], data, config
    )
    # Fetched now, so that a failure is one sentence and not an error for every example.
    for model in {model for name in config.attacks for model in ATTACKS[name].models}:
        pretrained(*model)
    with workspace(out.resolve()) as work, session(address, agents=False):
        audits, same_words = zip(*(_audit_one(plan, config, work) for plan in plans), strict=True)
        if len(audits) > 1 and flag:
            for audited, rate in zip(audits, at_equal_false_positives(same_words), strict=False):
                audited.summary["same_words"]["at_equal_false_positives"] = rate
        settings = {**asdict(config), "attacks": list(config.attacks)}
        report = cast(AuditReport, {**audits[0].summary, "settings": settings})
        if len(audits) > 1:
            report["compare"] = audits[1].summary
        write_report(out, report, audits)
        work.forget_used()  # what lies behind a URL or a function can change, so no finished audit is reused
    say(f"Wrote {out / PAGE}.")
    return report
