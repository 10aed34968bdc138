"""Table 12, and then UMPS. Every row comes from a plain build's model, with no adversarial training."""

from dataclasses import replace
from functools import partial

import ray

from benchmarks.paper.study import STRONGEST, origin_of
from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import workspace
from hedgerow.config import DEFAULT_BASE
from hedgerow.pipeline.building import climb
from hedgerow.pipeline.packaging import package
from hedgerow.runtime.bundle import open_bundle
from hedgerow.runtime.settings import Settings
from hedgerow.training.teacher import train_teacher
from hedgerow.tune.choosing import together
from hedgerow.tune.trial import Trial, run_trial
from hedgerow.umps.cleaner import vocabulary

RATES = (30, 50, 65)  # the paper's
# Whether it has versions, heads and UMPS. All of them route as the paper does.
ROWS = {
    "SME only": (False, True, False),
    "versions only": (True, False, False),
    "both": (True, True, False),
    "and UMPS": (True, True, True),
}


def build_rows(plain, out):
    origin = origin_of(plain)
    config = replace(origin.config, plain=False, compression=replace(origin.config.compression, rates=RATES))
    budget, task = origin.budget, origin.dense.task
    with workspace(out / "ladder") as work:
        dense = work.once(
            "dense", partial(train_teacher, origin.dense.model, task, 0, 0, budget.taught_texts)
        )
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


def measure(study, dataset="mr", base=DEFAULT_BASE, examples=100):
    plain = study.bundle(dataset, base, plain=True)
    out = study.work / f"ablation-{plain.name}"
    if not all((out / name).exists() for name in ROWS):
        build_rows(plain, out)
    bundles = {"no defence": plain, **{name: open_bundle(out / name) for name in ROWS}}
    options = {"attacks": STRONGEST, "examples": examples}
    return {name: study.audit_bundle(bundle, dataset, **options) for name, bundle in bundles.items()}
