"""Figure 13. Each rung of a default build runs alone in int8, with no UMPS, routing or finishing."""

from functools import partial

import numpy as np

from benchmarks.paper.study import EVERY_DATASET, ladder_of, origin_of
from benchmarks.paper.timing import in_batches, median_seconds
from hedgerow.config import DEFAULT_BASE
from hedgerow.export.running import in_onnx_runtime
from hedgerow.metrics import quality

BATCHES, ROUNDS = (1, 4, 16, 64), 6


def along_the_ladder(study, dataset, bundle):
    teacher = origin_of(bundle).teacher
    data, test, rng = teacher.data, study.test(dataset, bundle), np.random.default_rng(0)
    runs = {rate: in_onnx_runtime(model, data) for rate, model in ladder_of(bundle, teacher).items()}
    samples = [test.sample(max(BATCHES), rng).texts for _ in range(ROUNDS)]
    calls = {(rate, size): partial(in_batches, run, size) for size in BATCHES for rate, run in runs.items()}
    seconds = median_seconds(calls, samples)

    def describe(rate):
        figures = quality(test.truth, data.rule.verdict(runs[rate](test.texts)))
        speeds = {size: round(len(samples[0]) / seconds[rate, size]) for size in BATCHES}
        return {"accuracy": figures.accuracy, "macro_f1": figures.macro_f1, "texts_a_second": speeds}

    return {rate: describe(rate) for rate in runs}


def measure(study, datasets=EVERY_DATASET, base=DEFAULT_BASE):
    return {name: along_the_ladder(study, name, study.bundle(name, base)) for name in datasets.split(",")}
