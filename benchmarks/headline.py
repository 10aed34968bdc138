"""The README's figures: the HS filter beside the same base with no defence, and beside Detoxify's model.

Usage: python -m benchmarks.headline DATA FOLDER [--record]

Run benchmarks.filters on the same folders first, and `make demo`. Each model only says whether a text is
flagged, since Detoxify's has other labels. The two peers are timed in ONNX Runtime int8.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

import hedgerow
from benchmarks.peers import StockModel, exported
from benchmarks.report.pages import record, result
from benchmarks.report.tables import markdown
from benchmarks.stock import at_its_best, in_onnx_runtime, peers_folder
from benchmarks.teacher import in_int8
from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled
from hedgerow.metrics import quality
from hedgerow.pipeline.benching import verdicts_of
from hedgerow.pipeline.origin import find_origin
from hedgerow.pipeline.targets import KEY_VARIABLES, open_target
from hedgerow.runtime.benchmark import benchmark

DETOXIFY, DETOXIFY_EXAMPLES = "unitary/toxic-bert", 60  # those take eight minutes on one core
OURS, PLAIN, THEIRS = "hedgerow", "the same base, undefended", "Detoxify"
TRICKS = (
    "what a stupid loser you are",
    "what a $tup1d l0ser you are",
    "the moderator is a xxmoronxx",
    "Lovely photos, thanks for posting them. You m o r o n. Have a great weekend, all!",
    "I am a gay Muslim man",
)


def both_sides(flagged):
    return np.stack([flagged, ~flagged], 1)


def audits(test, folder):
    if not (folder / "detoxify-audit/audit.json").exists():
        options = {"flag": "hate,offensive", "label_map": "hate=toxic,offensive=toxic"}
        out = folder / "detoxify-audit"
        hedgerow.audit(DETOXIFY, test, out, attacks="none", examples=DETOXIFY_EXAMPLES, **options)
    return {
        name: json.loads((folder / f"{own}-audit/audit.json").read_text())["same_words"]
        for name, own in ((OURS, "hs"), (PLAIN, "hs-plain"), (THEIRS, "detoxify"))
    }


def main(data, folder, keep=False):
    test, folder = Path(data, "hs/test.csv"), Path(folder)
    rows, audited = read_labelled(test, DataConfig()), audits(test, folder)
    truth = np.array(rows.labels) != "neither"
    ours, plain, demo = map(hedgerow.load, (folder / "hs", folder / "hs-plain", "build/demo"))
    theirs, origin = open_target(DETOXIFY, (), KEY_VARIABLES[0]), find_origin(plain.bundle)
    toxic, practice = theirs.labels.index("toxic"), origin.corpus.train.texts[:120]

    def flags(classifier, texts):
        return classifier.bundle.rule.is_flagged(classifier.verdicts(texts).holds)

    file = exported(StockModel(origin.config.base, origin.teacher.model).eval(), peers_folder(plain.bundle))
    stock = at_its_best(plain.bundle.tokenizer(), partial(in_onnx_runtime, file), practice)
    undefended, int8 = verdicts_of(origin.teacher, stock), in_int8(DETOXIFY, folder / "detoxify", practice)
    ours.loaded()
    contenders = {
        OURS: lambda texts: both_sides(flags(ours, texts)),
        PLAIN: lambda texts: both_sides(plain.bundle.rule.is_flagged(undefended(texts))),
        THEIRS: lambda texts: both_sides(int8(texts)[:, toxic] > 0),
    }
    timed, models = benchmark(contenders, rows.texts, both_sides(truth)), {}
    verdicts = flags(ours, rows.texts), flags(plain, rows.texts), theirs.answers(rows.texts)[1][:, toxic]
    for name, flagged in zip(contenders, verdicts, strict=True):
        models[name] = {
            **{key: audited[name][key] for key in ("caught_plain", "caught")},
            "false_positives": flagged[~truth].mean(),
            "macro_f1": quality(both_sides(truth), both_sides(flagged)).macro_f1,
            "speed": timed[name]["batched"]["median"],
        }
    pairs = np.stack([theirs.answers(list(TRICKS))[1][:, toxic], flags(demo, TRICKS)], 1).tolist()
    figures = {"models": models, "tricks": dict(zip(TRICKS, pairs, strict=True))}
    print(markdown("headline", figures), markdown("tricks", figures), sep="\n\n")
    if keep:
        record("headline", result({}, figures))


if __name__ == "__main__":
    main(*(word for word in sys.argv[1:] if word != "--record"), keep="--record" in sys.argv)
