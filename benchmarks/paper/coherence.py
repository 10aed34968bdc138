"""Figure 11: the cosine between two models' loss gradients, at the word vectors of one text.

The control is a second dense model, which is the plain build's: it was trained apart and never cut.
"""

import numpy as np
import torch
from torch.nn import functional as F

from benchmarks.paper.study import EVERY_DATASET, origin_of
from hedgerow.config import DEFAULT_BASE
from hedgerow.runtime.tokens import first_windows, packs
from hedgerow.training.examples import embed

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def directions(model, ids, classes):
    vectors, mask = embed(model, ids)
    loss = F.cross_entropy(model.classifier(model.features(vectors.requires_grad_(), mask)), classes)
    return F.normalize(torch.autograd.grad(loss, vectors)[0].flatten(1).double(), eps=1e-300)


def cosines(dense, others, data, examples):
    ids, found = first_windows(data.tokenizer, examples.texts), {name: [] for name in others}
    for rows in packs(ids):
        batch = [ids[row] for row in rows], torch.tensor(examples.classes[rows])
        own = directions(dense, *batch)
        for name, model in others.items():
            found[name] += (own * directions(model, *batch)).sum(1).tolist()
    return found


def measure(study, datasets=EVERY_DATASET, base=DEFAULT_BASE, texts=200):
    figures = {}
    for dataset in datasets.split(","):
        origin = origin_of(bundle := study.bundle(dataset, base))
        others = {"control": origin_of(study.bundle(dataset, base, plain=True)).teacher.model}
        versions = zip(bundle.manifest.versions, origin.versions, strict=True)
        others |= {f"{own.name}, {own.rate}%": model for own, model in versions}
        sample = study.test(dataset, bundle).sample(texts, np.random.default_rng(0))
        found = cosines(origin.teacher.model, others, origin.teacher.data, sample)
        figures[dataset] = {
            name: np.quantile(own, QUANTILES).round(4).tolist() for name, own in found.items()
        }
    return figures
