"""The accuracy and macro F1 of the dense model that a bundle was cut from, behind the same UMPS.

Usage: python -m benchmarks.dense_accuracy BUNDLE TEST.csv  (needs the bundle's work folder)
"""

import sys
from functools import partial

from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled
from hedgerow.metrics import quality
from hedgerow.pipeline.benching import verdicts_of
from hedgerow.pipeline.corpus import as_read
from hedgerow.pipeline.origin import find_origin
from hedgerow.pipeline.preparing import raw_examples
from hedgerow.runtime.bundle import open_bundle
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.loop import best_device

bundle, path = open_bundle(sys.argv[1]), sys.argv[2]
multi_label, teacher = bundle.manifest.multi_label, find_origin(bundle).teacher
rows = read_labelled(path, DataConfig(), bundle.labels if multi_label else ())
test = as_read(raw_examples(path, rows, bundle.labels, multi_label, "the bundle"), bundle.reader())
dense = verdicts_of(teacher, partial(whole_text_logits, teacher.model.to(best_device()), teacher.data))
figures = quality(test.truth, dense(test.texts))
print(f"Accuracy {figures.accuracy:.3f}, macro F1 {figures.macro_f1:.3f}")
