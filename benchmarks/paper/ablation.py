"""Table 12, and then UMPS. Every row comes from a plain build's model, with no adversarial training."""

from dataclasses import replace

from benchmarks.paper.study import STRONGEST, origin_of
from hedgerow.cluster.workspace import fingerprint, workspace
from hedgerow.compression.rounds import Rung, compress_round
from hedgerow.config import DEFAULT_BASE, SPARSITY
from hedgerow.pipeline.packaging import Built, package
from hedgerow.pipeline.recipe import cutting_rounds, finishing_learning_rate
from hedgerow.pipeline.running import Trained, data_key
from hedgerow.pipeline.stages import build_stages
from hedgerow.runtime.bundle import open_bundle
from hedgerow.runtime.settings import Settings
from hedgerow.swarm.search import in_process
from hedgerow.training.teacher import Teacher, TeacherPlan, train_teacher
from hedgerow.tune.choosing import together
from hedgerow.tune.trial import Candidate, Trial, run_trial
from hedgerow.umps.cleaner import vocabulary

RATES = (30, 50, 65)  # the paper's
# Whether it has versions, heads and UMPS. All of them route as the paper does.
ROWS = {
    "SME only": (False, True, False),
    "versions only": (True, False, False),
    "both": (True, True, False),
    "and UMPS": (True, True, True),
}


def finish(origin, stages):
    """The teacher, and the finished versions with or without a ladder and heads."""
    budget, dense = origin.budget, origin.teacher
    key, plan = data_key(dense.data), TeacherPlan(taught_texts=budget.taught_texts)
    teacher = stages.checkpointed(f"teacher-{key}", Teacher, train_teacher, dense.model, dense.data, plan)
    model, data, full = teacher.model, teacher.data, []

    def trial(model, plan):
        name = f"trial-{fingerprint(key, plan)}"
        return stages.checkpointed(name, Candidate, run_trial, model, data, teacher.probes, plan)

    for part, cut in enumerate(cutting_rounds(RATES, model, budget, origin.config.seed)):
        name = f"rung-{fingerprint(key, cut)}"
        model = stages.checkpointed(name, Rung, compress_round, model, data, cut, in_process).model
        steps = budget.finishing_steps(cut.rate)
        full.append(trial(model, Trial(cut.rate, part, steps, SPARSITY, finishing_learning_rate(model))))
    return teacher, {
        (False, True): [trial(teacher.model, Trial(0, None, 0))],
        (True, False): [trial(v.model, replace(v.trial, steps=0, heads=False)) for v in full],
        (True, True): full,
    }


def build_rows(plain, out):
    origin = origin_of(plain)
    with build_stages(out / "ladder", None) as stages:
        teacher, candidates = finish(origin, stages)
    protected = tuple(vocabulary(origin.corpus.train.texts))
    for name, (versions, heads, umps) in ROWS.items():
        data = replace(teacher.data, vocabulary=protected if umps else None)
        choice = together(candidates[versions, heads], teacher.check(0))
        config = replace(origin.config, plain=not umps)
        trained = Trained(replace(teacher, data=data), [choice], choice.versions)
        built = Built(config, origin.budget, origin.corpus, trained, settings=Settings(policy="random"))
        with workspace(out / name) as work:
            package(out / name, built, work)


def measure(study, dataset="mr", base=DEFAULT_BASE, examples=100):
    plain = study.bundle(dataset, base, plain=True)
    out = study.work / f"ablation-{plain.name}"
    if not all((out / name).exists() for name in ROWS):
        build_rows(plain, out)
    bundles = {"no defence": plain, **{name: open_bundle(out / name) for name in ROWS}}
    options = {"attacks": STRONGEST, "examples": examples}
    return {name: study.audit_bundle(bundle, dataset, **options) for name, bundle in bundles.items()}
