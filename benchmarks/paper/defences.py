"""Tables 6 and 8. Every defence meets the product's own audit, on the same examples."""

from functools import partial
from itertools import count, islice

import torch

from benchmarks.paper.baselines.adp import adp
from benchmarks.paper.baselines.advt import advt
from benchmarks.paper.baselines.dt import dt
from benchmarks.paper.baselines.ensemble import Ensemble
from benchmarks.paper.baselines.mixup import mixup
from benchmarks.paper.baselines.scrnn import scrnn
from benchmarks.paper.baselines.shield import shield
from benchmarks.paper.portable import Portable
from benchmarks.paper.study import STRONGEST, origin_of
from hedgerow.config import DEFAULT_BASE, BuildConfig
from hedgerow.metrics import quality
from hedgerow.pipeline.preparing import prepare
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.tokens import first_windows
from hedgerow.training.fitting import learn
from hedgerow.training.loop import best_device


def retrained(source, base, budget, loss, shared=None):
    """As a plain build trains its model, with the same batches and learning rates, but on another loss."""
    prepared = prepare(source, BuildConfig(base, plain=True))
    model, data = prepared.model, prepared.data
    model = (model if shared is None else Ensemble(model, shared)).to(best_device())

    steps = count(1)

    def losses(batch):
        classes = torch.tensor(batch.classes, device=best_device())
        parts = loss(model, first_windows(data.tokenizer, batch.texts), classes)
        # As in a default build, an adversary's part waits until the model knows the task.
        return islice(parts, 1) if next(steps) <= budget.clean_steps else parts

    learn(model, losses, data.train, budget.dense_steps, loss.__name__, seed=data.seed, learn_embeddings=True)
    return Portable([model.cpu()] if shared is None else model.cpu().members, data)


def f1(test, verdicts):
    figures = quality(test.truth, verdicts)
    return {"weighted_f1": figures.weighted_f1, "macro_f1": figures.macro_f1}


def compare(study, dataset, base, shared, options):
    plain, ours = study.bundle(dataset, base, plain=True), study.bundle(dataset, base)
    origin, test = origin_of(plain), study.test(dataset, plain, cleaned=False)
    model, data = origin.teacher.model, origin.teacher.data
    anew = partial(retrained, study.file(dataset, "train"), base, origin.budget)
    recipes = {
        "SHIELD": partial(shield, model, data),
        "ScRNN": partial(scrnn, model, data),
        "AdvT": partial(anew, advt),
        "Mixup": partial(anew, mixup),
        "ADP": partial(anew, adp, shared),
        "DT": partial(anew, dt, shared),
    }

    def baseline(name):
        torch.manual_seed(0)
        inputs = plain.name, shared
        scorer = partial(study.once, name, inputs, recipes[name])
        clean = study.once(
            f"{name}-F1", inputs, lambda: f1(test, data.rule.verdict(data.rule.logits(scorer()(test.texts))))
        )
        return clean | study.audit(name, inputs, scorer, dataset, labels=data.labels, **options)

    def built(bundle):
        verdicts = Classifier(bundle).verdicts(test.texts).holds
        return f1(test, verdicts) | study.audit_bundle(bundle, dataset, **options)

    return {name: baseline(name) for name in recipes} | {"no defence": built(plain), "hedgerow": built(ours)}


def measure(study, datasets="mr", base=DEFAULT_BASE, examples=200, shared=0.75):
    """--shared is the share of layers that an ensemble's members have in common. As published it is 0."""
    options = {"attacks": STRONGEST, "examples": examples}
    return {dataset: compare(study, dataset, base, shared, options) for dataset in datasets.split(",")}
