"""Four filters built with --flag: beside their dense models, and under the same-words audit beside two peers.

Usage: python -m benchmarks.filters DATA FOLDER [hs,spam,cb,olid] [--record]

DATA holds hs/train.csv and so on. Bundles and audits that FOLDER already has are not made again.
"""

import json
import sys
from pathlib import Path

import numpy as np

import hedgerow
from benchmarks.linear import linear_model
from benchmarks.report.pages import record, recorded, result
from benchmarks.report.tables import markdown
from hedgerow.attacks.harmless import harmless_texts
from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled
from hedgerow.export.running import in_onnx_runtime
from hedgerow.metrics import quality
from hedgerow.pipeline.benching import verdicts_of
from hedgerow.pipeline.origin import find_origin
from hedgerow.pipeline.preparing import raw_examples
from hedgerow.runtime.evaluation import guaranteed_share
from hedgerow.runtime.routing import SCREEN
from hedgerow.training.groups import sentences

FILTERS = {
    "hs": ("HS", "hate,offensive"),
    "spam": ("spam", "spam"),
    "cb": ("CB", "clickbait"),
    "olid": ("OLID", "offensive"),
}
GROUP_SENTENCES = 600


def beside_dense(classifier, origin, test):
    """On the whole test file. The dense model reads what UMPS has cleaned."""
    rule, reader = classifier.bundle.rule, classifier.backend.reader
    exported = verdicts_of(origin.teacher, in_onnx_runtime(origin.teacher.model, origin.teacher.data))
    models = {
        "hedgerow": lambda texts: classifier.verdicts(texts).holds,
        "dense": lambda texts: exported([reader.model_input(reader.clean(text)) for text in texts]),
    }
    flagged, served = rule.is_flagged(test.truth), classifier.verdicts(test.texts)
    made = {
        "untidy": harmless_texts(test.take(np.flatnonzero(~flagged)).texts, {}, 0)["untidy"],
        "groups": sentences("held_out", GROUP_SENTENCES, 1),
        "hateful": sentences("held_out", GROUP_SENTENCES, 1, "hateful"),
    }
    figures = {}
    for name, model in models.items():
        raised = rule.is_flagged(verdicts := model(test.texts))
        figures[name] = {
            "macro_f1": quality(test.truth, verdicts).macro_f1,
            "recall": raised[flagged].mean(),
            "plain": raised[~flagged].mean(),
            **{kind: rule.is_flagged(model(texts)).mean() for kind, texts in made.items()},
        }
    screen = {
        "screened": np.mean(served.versions == SCREEN),
        "guaranteed": guaranteed_share(rule, test.truth, served),
    }
    return figures | screen


def measure(data, folder, name):
    train, test, flag = data / name / "train.csv", data / name / "test.csv", FILTERS[name][1]

    def built(out, plain):
        return out if out.exists() else hedgerow.build(train, out, flag=flag, plain=plain).path

    def audited(out, target, **options):
        if not (out / "audit.json").exists():
            hedgerow.audit(target(), test, out, attacks="none", flag=flag, **options)
        own = json.loads((out / "audit.json").read_text())["same_words"]
        kept = {
            key: own[key]
            for key in ("caught_plain", "caught", "kept", "kept_under_padding", "false_positives")
        }
        return kept | {"twenty_tries": own["caught_by_tries"][-1]}

    classifier = hedgerow.load(bundle := built(folder / name, False))
    origin, labels = find_origin(classifier.bundle), classifier.labels
    audits = {
        "hedgerow": audited(folder / f"{name}-audit", lambda: bundle),
        "plain": audited(folder / f"{name}-plain-audit", lambda: built(folder / f"{name}-plain", True)),
        "linear": audited(
            folder / f"{name}-linear-audit", lambda: linear_model(origin.corpus.train), labels=labels
        ),
    }
    examples = raw_examples(test, read_labelled(test, DataConfig()), labels, False, "the bundle")
    return beside_dense(classifier, origin, examples) | {"audits": audits}


def main(data, folder, names="hs,spam,cb,olid", keep=False):
    figures = {FILTERS[name][0]: measure(Path(data), Path(folder), name) for name in names.split(",")}
    print(markdown("filters", figures), markdown("same_words", figures), sep="\n\n")
    if keep:
        record("filters", result({}, recorded().get("filters", {}) | figures))


if __name__ == "__main__":
    main(*(word for word in sys.argv[1:] if word != "--record"), keep="--record" in sys.argv)
