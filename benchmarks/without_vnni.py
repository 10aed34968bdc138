"""Whether CPUs without VNNI give the same verdicts.

Usage: python -m benchmarks.without_vnni BUNDLE TEXTS.csv [COUNT]  (needs qemu-user)
"""

import json
import subprocess
import sys

import numpy as np

from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled

# qemu 7.2 gets NumPy's AVX2 argsort wrong, where real CPUs do not. ONNX Runtime still uses AVX2.
HASWELL = ["qemu-x86_64", "-cpu", "Haswell", "-E", "NPY_DISABLE_CPU_FEATURES=X86_V3"]
CODE = """import hedgerow, json, sys
predictions = hedgerow.load(sys.argv[1]).predict(json.load(sys.stdin), seed=0)
print(json.dumps([list(p.scores.values()) for p in predictions]))"""


def scores(bundle, texts, *emulator):
    command = [*emulator, sys.executable, "-c", CODE, bundle]
    said = subprocess.check_output(command, input=json.dumps(texts).encode(), stderr=subprocess.DEVNULL)
    return np.array(json.loads(said))


def main(bundle, data, count=100):
    texts = read_labelled(data, DataConfig()).texts
    texts = texts[:: len(texts) // int(count)][: int(count)]
    native, emulated = scores(bundle, texts), scores(bundle, texts, *HASWELL)
    same, moved = (native.argmax(1) == emulated.argmax(1)).sum(), np.abs(native - emulated).max(1)
    print(f"{same} of {len(texts)} are equal. Scores move by {moved.mean():.4f}, at most {moved.max():.4f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
