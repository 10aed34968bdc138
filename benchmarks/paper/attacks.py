"""Table 7. "Before" is a plain build, and "after" a default one."""

from benchmarks.paper.study import EVERY_DATASET
from hedgerow.config import DEFAULT_BASE


def measure(study, datasets=EVERY_DATASET, base=DEFAULT_BASE, examples=60, queries=400, attacks="all"):
    options = {"attacks": attacks, "examples": examples, "queries": queries}
    return {
        dataset: {
            when: study.audit_bundle(study.bundle(dataset, base, plain), dataset, **options)
            for when, plain in (("before", True), ("after", False))
        }
        for dataset in datasets.split(",")
    }
