"""A bundle beside the Hugging Face classifier that taught it: how often they agree, and how fast each is.

Usage: python -m benchmarks.teacher BUNDLE TEXTS.csv [COUNT]

The teacher runs in ONNX Runtime int8 for its speed, and in float32 for its verdicts.
"""

import sys
from functools import partial

import numpy as np
import torch

import hedgerow
from benchmarks.peers import exported
from benchmarks.stock import at_its_best, in_onnx_runtime, peers_folder
from hedgerow.data.columns import texts_in_batches
from hedgerow.pipeline.benching import as_served
from hedgerow.pipeline.targets import KEY_VARIABLES, open_target
from hedgerow.pretrained import load_pretrained, position_limit
from hedgerow.runtime.benchmark import benchmark, with_spread

PRACTICE = 60  # texts on which the peer's settings are chosen


class Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask):
        return self.model(ids, attention_mask=mask).logits


def in_int8(name, folder, practice):
    """From texts to a Hugging Face classifier's logits, at its fastest on the `practice` texts."""
    model, loaded = load_pretrained(name, "ForSequenceClassification")
    tokenizer = loaded.backend_tokenizer
    tokenizer.enable_truncation(position_limit(model.config, loaded))
    return at_its_best(tokenizer, partial(in_onnx_runtime, exported(Logits(model), folder)), practice)


def main(bundle, file, count=None):
    classifier = hedgerow.load(bundle).loaded()
    name, folder = classifier.bundle.manifest.config.teacher, peers_folder(classifier.bundle)
    every = sorted({text for _, texts in texts_in_batches(file, None) for text in texts})
    every = [every[row] for row in np.random.default_rng(0).permutation(len(every))]
    practice, texts = every[:PRACTICE], every[PRACTICE:][: count and int(count)]
    teacher, int8 = open_target(name, (), KEY_VARIABLES[0]), in_int8(name, folder, practice)
    truth = teacher.answers(texts)[1]
    contenders = {
        "teacher, int8": lambda some: teacher.rule.verdict(int8(some)),
        "hedgerow": as_served(classifier),
    }
    figures = benchmark(contenders, texts, truth)
    for kind in ("single", "batched"):
        theirs, ours = (own[kind] for own in figures.values())
        lead = ours["median"] / theirs["median"]
        print(f"texts/s, {kind}: {with_spread(ours)} against {with_spread(theirs)}, {lead:.1f} times")
    holds = classifier.verdicts(texts).holds
    for n, label in enumerate(classifier.labels):
        agree, own = holds[:, n] == truth[:, n], truth[:, n]
        print(
            f"{label}: agrees on {agree[own].sum()} of {own.sum()}, and {agree[~own].mean():.1%} of the rest"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
