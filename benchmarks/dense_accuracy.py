"""The accuracy of the dense model that a bundle was cut from, behind the same UMPS.

Usage: python -m benchmarks.dense_accuracy BUNDLE TEST.csv  (needs the bundle's work folder)
"""

import sys

from hedgerow.config import DataConfig
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.pipeline.origin import find_origin
from hedgerow.runtime.bundle import open_bundle
from hedgerow.runtime.classifier import Reader
from hedgerow.training.judging import whole_text_logits

bundle, data = open_bundle(sys.argv[1]), read_labelled(sys.argv[2], DataConfig())
dense = find_origin(bundle).dense
logits = whole_text_logits(dense.model, dense.task, list(map(Reader(bundle).clean, data.texts)))
print(f"{(logits.argmax(1) == classes_of(data.labels, bundle.labels, 'no label')).mean():.3f}")
