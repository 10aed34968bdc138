"""Table 10. Each method compresses a classifier for accuracy, and a language model for perplexity."""

import copy
import math
from dataclasses import replace
from functools import partial
from itertools import cycle
from random import Random

import numpy as np

import hedgerow
from benchmarks.paper.baselines.kngpt2 import kngpt2
from benchmarks.paper.baselines.lightpaff import lightpaff
from benchmarks.paper.baselines.magnitude import magnitude
from benchmarks.paper.baselines.quantgpt import quantgpt
from benchmarks.paper.baselines.sparsegpt import sparsegpt
from benchmarks.paper.language import (
    LanguageModel,
    distillation_loss,
    equal_lengths,
    next_token_loss,
    perplexity,
)
from benchmarks.paper.study import ladder_of, origin_of
from hedgerow.config import require
from hedgerow.runtime.tokens import first_windows
from hedgerow.training.examples import infer
from hedgerow.training.families import load_base
from hedgerow.training.fitting import fit
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.loop import best_device, train

TEXTS_A_BATCH, CALIBRATION_TEXTS, HELD_BATCHES, ROUNDS = 16, 512, 8, 3
LEARNING_RATE = 2e-4
# Each transform, and how its language model is then trained. Every classifier is distilled.
METHODS = {
    "magnitude": (magnitude, "retrained"),
    "SparseGPT": (sparsegpt, None),
    "SparseGPT, retrained": (sparsegpt, "retrained"),
    "LightPAFF": (lightpaff, "distilled"),
    "QuantGPT": (quantgpt, "distilled"),
    "KnGPT2": (kngpt2, "distilled"),
}


def accuracies(study, bundle, origin, test, rate):
    """Ours is the build's own rung. The others get as many steps as the ladder took to reach it."""
    ladder = {own: model for own, model in ladder_of(bundle, origin.teacher).items() if own <= rate}
    require(rate in ladder, f"the build cut no rung at {rate}%: its highest below that is {max(ladder)}%.")
    steps = sum(origin.budget.rung_steps(own) for own in ladder if own)
    # The adversary costs ours clean accuracy, and theirs is spared it.
    data = replace(origin.teacher.data, adversarial=False)
    ids = first_windows(data.tokenizer, data.train.sample(CALIBRATION_TEXTS, np.random.default_rng(0)).texts)

    def accuracy(model):
        verdicts = whole_text_logits(model.to(best_device()), data, test.texts).argmax(1)
        return float((verdicts == test.classes).mean())

    def baseline(name):
        (transform, trained), model = METHODS[name], copy.deepcopy(ladder[0]).to(best_device())
        transform(model, rate / 100, lambda own: [infer(own, some) for some in equal_lengths(ids, 32)])
        if trained:
            fit(model, data, data.train, steps, name, seed=data.seed)
        return accuracy(model)

    makers = {"dense": partial(accuracy, ladder[0]), "hedgerow": partial(accuracy, ladder[rate])}
    makers |= {name: partial(baseline, name) for name in METHODS}
    return {
        name: study.once(f"{name} classifier", (bundle.name, rate), make) for name, make in makers.items()
    }


def perplexities(study, bundle, data, examples, base, rate, steps):
    """The base is first fine-tuned on the training texts, and each method then gets as many steps again."""
    inputs = bundle.name, rate, steps
    end = [data.tokenizer.get_vocab_size() - 1]  # GPT-2's <|endoftext|>

    def batches_of(part):
        ids = [end + row + end for row in first_windows(data.tokenizer, part.texts)]
        batches = equal_lengths(ids, TEXTS_A_BATCH)
        return Random(0).sample(batches, len(batches))

    training, held, test = map(batches_of, (data.train, data.validation, examples))
    tuning, training = training[:steps], training[steps:] + training[:steps]

    def learnt(model, loss, batches):
        sparse = model.body.matrices
        train(model, lambda ids: [loss(model, ids)], cycle(batches), steps, LEARNING_RATE, sparse=sparse)
        return model

    def tuned():
        return learnt(LanguageModel(load_base(base).model).to(best_device()), next_token_loss, tuning)

    dense = study.once("language model", (bundle.name, steps), tuned)

    def ours():
        options = {"rounds": ROUNDS, "steps": steps // ROUNDS, "learning_rate": LEARNING_RATE}
        result = hedgerow.compress(
            dense,
            next_token_loss,
            training,
            validation=held[:HELD_BATCHES],
            sparsity=rate / 100,
            tolerance=math.inf,
            **options,
        )
        return perplexity(result.module, test)

    def baseline(name):
        (transform, trained), model = METHODS[name], copy.deepcopy(dense)
        transform(
            model.body, rate / 100, lambda _: perplexity(model, tuning[: CALIBRATION_TEXTS // TEXTS_A_BATCH])
        )
        if trained:
            learnt(
                model,
                partial(distillation_loss, dense) if trained == "distilled" else next_token_loss,
                training,
            )
        return perplexity(model, test)

    makers = {"dense": partial(perplexity, dense, test)}
    makers |= {name: partial(baseline, name) for name in METHODS} | {"hedgerow": ours}
    return {name: study.once(f"{name} language model", inputs, make) for name, make in makers.items()}


def measure(study, datasets="mr", base="openai-community/gpt2", rate=65, steps=90):
    """The paper's base is openai-community/gpt2-medium. --steps is for the language models."""
    figures = {}
    for dataset in datasets.split(","):
        bundle = study.bundle(dataset, base)
        origin, test = origin_of(bundle), study.test(dataset, bundle)
        figures[dataset] = {
            "perplexity": perplexities(study, bundle, origin.teacher.data, test, base, rate, steps),
            "accuracy": accuracies(study, bundle, origin, test, rate),
        }
    return figures
