"""An audit: check the targets, sample the examples, attack them on Ray, and write the report."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray.util import ActorPool

from hedgerow.actors.auditor import Auditor
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.report import PAGE, SUMMARY, Audited, write_report
from hedgerow.attacks.resources import pretrained
from hedgerow.attacks.scoring import Attempt, Example
from hedgerow.attacks.summary import summarise
from hedgerow.attacks.targets import BlackBox
from hedgerow.attacks.victim import Background
from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import Workspace, fingerprint, workspace
from hedgerow.config import AuditConfig, DataConfig, require
from hedgerow.data.labelled import Labelled, classes_of, read_labelled
from hedgerow.data.split import equal_sample
from hedgerow.pipeline.targets import Target, TargetLike, open_target
from hedgerow.progress import say, track

TOGETHER = 8  # examples whose queries are batched, and the unit of resuming
BACKGROUND_TEXTS = 100  # of each class


def _attempts(
    target: Target, examples: list[Example], background: Background, config: AuditConfig, work: Workspace
) -> list[Attempt]:
    key = fingerprint(target.identity, examples, background, config)
    groups = {
        f"{key}-{start}": examples[start : start + TOGETHER] for start in range(0, len(examples), TOGETHER)
    }
    waiting = [name for name in groups if not work.has(name)]
    if len(waiting) < len(groups):
        say(f"Resuming: {len(groups) - len(waiting)} of {len(groups)} groups of examples are done.")
    # Workers reserve no CPU, so that they also start on a cluster whose CPUs others hold.
    actor, shipped = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(Auditor), ray.put(target.shipped)
    cpus = int(ray.cluster_resources().get("CPU", 1))
    workers: list[Any] = [actor.remote(shipped, background, config) for _ in range(min(len(waiting), cpus))]

    def finished() -> Iterator[int]:
        names = {group[0].row: name for name, group in groups.items()}
        for attempts in ActorPool(workers).map_unordered(
            lambda w, name: w.attack.remote(groups[name]), waiting
        ):
            work.save(names[attempts[0].row], attempts)
            yield len(groups[names[attempts[0].row]])

    for _ in track(finished(), sum(len(groups[name]) for name in waiting), f"attacking {target.name}", int):
        pass
    for worker in workers:
        ray.kill(worker)
    return [attempt for name in groups for attempt in work.load(name)]


def _audit_one(
    target: Target, data: Labelled, flag: Sequence[str], config: AuditConfig, work: Workspace
) -> Audited:
    own = classes_of(data.labels, data.names, "")
    rows, spare = equal_sample(own, config.examples, config.seed)  # the same for every target
    gold = classes_of(data.labels, target.labels, "")
    flagged = tuple(map(int, classes_of(flag, target.labels, "")))
    others = np.concatenate([spare, rows])
    by_class = [
        [data.texts[row] for row in others[gold[others] == c][:BACKGROUND_TEXTS]]
        for c in range(len(target.labels))
    ]
    examples = [Example(int(row), data.texts[row], int(gold[row])) for row in rows]
    attempts = _attempts(target, examples, Background(by_class, flagged), config, work)
    inside = not isinstance(target.shipped, BlackBox)
    summary = summarise(attempts, config.attacks, target.labels, np.bincount(gold), flagged, inside)
    return Audited({"target": target.name, **summary}, attempts, target.labels)


def audit(
    given: Sequence[TargetLike],
    source: str | Path,
    out: Path,
    columns: DataConfig,
    config: AuditConfig,
    labels: Sequence[str] | None,
    address: str | None,
) -> dict[str, Any]:
    unknown = [name for name in config.attacks if name not in ATTACKS]
    require(
        not unknown, f'there is no attack "{unknown and unknown[0]}" (there are: all, {", ".join(ATTACKS)}).'
    )
    foreign = out.is_file() or ((out / PAGE).exists() and not (out / SUMMARY).exists())
    require(
        not foreign, f"writing to {out} would replace a file that is not an audit's: choose another --out."
    )
    data = read_labelled(source, columns)
    require(
        config.examples >= len(data.names),
        f"--examples must be at least {len(data.names)}, one for each label.",
    )
    targets = [open_target(target, labels or data.names) for target in given]
    flag = tuple(dict.fromkeys(columns.flag or next((target.flag for target in targets if target.flag), ())))
    for target in targets:
        classes_of(data.labels, target.labels, f"{source} has a label that {target.name} lacks:")
        flagged = classes_of(flag, target.labels, f"--flag names a label that {target.name} lacks:")
        require(
            len(set(flagged)) < len(target.labels),
            f"{target.name} needs at least one label that is not flagged.",
        )
        require(len(target.labels) > 1, f"{target.name} has only one label, so there is nothing to evade.")
    # Fetched now, so that a failure is one sentence and not an error for every example.
    for model in {model for name in config.attacks for model in ATTACKS[name].models}:
        pretrained(*model)
    with workspace(out.resolve()) as work, session(address):
        audits = [_audit_one(target, data, flag, config, work) for target in targets]
        whole = {**audits[0].summary, "settings": {**asdict(config), "attacks": list(config.attacks)}}
        if len(audits) > 1:
            whole["compare"] = audits[1].summary
        write_report(out, whole, audits)
        # What lies behind a URL or a function can change, so a finished audit is never reused.
        if work.used >= set(work.folder.glob("*.pkl")):
            shutil.rmtree(work.folder)
        for checkpoint in work.used:
            checkpoint.unlink(missing_ok=True)
    say(f"Wrote {out / PAGE}.")
    return whole
