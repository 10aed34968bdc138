"""What each part of the paper's defence adds (its Table 12), and then UMPS.

Usage: python benchmarks/ablation.py PLAIN_BUNDLE TEST.csv OUT [EXAMPLES]  (needs the bundle's work folder)

Every row comes from the plain bundle's own dense model, with no adversarial training. A rerun resumes.
"""

import json
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import ray

import hedgerow
from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import workspace
from hedgerow.pipeline.building import climb
from hedgerow.pipeline.packaging import find_origin, package
from hedgerow.runtime.bundle import open_bundle
from hedgerow.runtime.settings import Settings
from hedgerow.training.dense import train_dense
from hedgerow.tune.choosing import together
from hedgerow.tune.trial import Trial, run_trial
from hedgerow.umps.cleaner import vocabulary

ATTACKS = ("textfooler", "textbugger", "deepwordbug", "pwws")
RATES = (50, 65, 75)  # those that a default build chooses on movie reviews
# Whether it has versions, heads and UMPS. All of them route as the paper does.
ROWS = {
    "SME only": (False, True, False),
    "versions only": (True, False, False),
    "both": (True, True, False),
    "and UMPS": (True, True, True),
}


def build_rows(plain, out):
    origin = find_origin(plain)
    config = replace(origin.config, plain=False, compression=replace(origin.config.compression, rates=RATES))
    budget, task = origin.budget, origin.dense.task
    with workspace(out / "ladder") as work:
        dense = work.once("dense", partial(train_dense, origin.dense.model, task, 0, 0, budget.taught_texts))
        gate = dense.gate(100)
        with session():
            models = {
                r.rate: r.model
                for r in climb(dense, ray.put(dense.task), "dense", config, budget, gate, work).values()
            }

        def trial(model, plan):
            make = partial(run_trial, model, dense.task, dense.attacked, plan, lambda _: True)
            return work.once(f"trial-{plan.rate}-{plan.part}-{plan.heads}", make)

        full = [trial(models[r], Trial(r, n, budget.finishing_steps(r))) for n, r in enumerate(RATES)]
        candidates = {
            (False, True): [trial(dense.model, Trial(0, 0, 0))],
            (True, False): [trial(v.model, Trial(v.rate, n, 0, heads=False)) for n, v in enumerate(full)],
            (True, True): full,
        }
    worded = replace(dense, task=replace(dense.task, vocabulary=tuple(vocabulary(task.train.texts))))
    for name, (versions, heads, umps) in ROWS.items():
        own, choice = replace(origin.config, plain=not umps), together(candidates[versions, heads])
        with workspace(out / name) as work:
            package(
                out / name,
                own,
                budget,
                worded,
                gate,
                choice,
                choice.versions,
                work,
                {},
                Settings(policy="random"),
            )


def main(plain, test, out, examples=200):
    out = Path(out).resolve()
    targets = {"plain": plain, **{name: out / name for name in ROWS}}
    if not all(Path(target).exists() for target in targets.values()):
        build_rows(open_bundle(plain), out)
    lines = []
    for name, target in targets.items():
        if not (saved := out / f"{name} audit" / "audit.json").exists():
            hedgerow.audit(target, test, saved.parent, attacks=ATTACKS, examples=int(examples))
        report = json.loads(saved.read_text())
        cells = ["{standard:.2f} / {worst_case:.2f}".format(**report["attacks"][a]) for a in ATTACKS]
        lines.append(f"| {name} | {report['clean_accuracy']:.3f} | {' | '.join(cells)} |")
    print(f"| | clean | {' | '.join(ATTACKS)} |", "|---" * 6 + "|", *lines, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
