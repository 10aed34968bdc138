"""Cold starts, a large file, and memory.

Usage: python -m benchmarks.command_line BUNDLE TEXTS.csv [ROWS]  (run peers.py first)
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

import hedgerow
from benchmarks.stock import peer_file
from benchmarks.traffic import HEDGEROW, fresh_texts

RESIDENT = "; import psutil; print(psutil.Process().memory_info().rss // 10**6)"
OURS = "import hedgerow, sys; c = hedgerow.load(sys.argv[1]).loaded(); c.predict(['a t3rrible flim'] * 99)"
DENSE = (
    "import os; os.environ['ORT_DISABLE_TELEMETRY'] = '1';"
    "import onnxruntime, numpy, sys; s = onnxruntime.InferenceSession(sys.argv[1]);"
    "s.run(None, dict.fromkeys(['ids', 'mask'], numpy.ones((99, 8), int)))"
)


def timed(*arguments, text=""):
    start = time.perf_counter()
    subprocess.run([HEDGEROW, *arguments], input=text, text=True, capture_output=True, check=True)
    return time.perf_counter() - start


def predict_file(bundle, texts, rows):
    """Rows a second, start-up included, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "texts.csv")).open("w", newline="") as file:
            csv.writer(file).writerow(["text"])
            csv.writer(file).writerows([text] for text in islice(texts, rows))
        start = time.perf_counter()
        process = subprocess.Popen([HEDGEROW, "predict", bundle, path], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return rows / (time.perf_counter() - start), usage.ru_maxrss / 1000


def main(bundle, data, rows=1_000_000):
    print(f"--help: {np.median([timed('--help') for _ in range(5)]):.2f} s")
    for text in ("a fine film", "a t3rrible flim, sadly"):
        seconds = np.median([timed("predict", bundle, "-", text=text) for _ in range(5)])
        print(f"predict {text!r}: {seconds:.2f} s")
    for name, code, path in (
        ("bundle", OURS, bundle),
        ("fp32", DENSE, peer_file(hedgerow.load(bundle).bundle, "fp32.onnx")),
    ):
        megabytes = int(subprocess.check_output([sys.executable, "-c", code + RESIDENT, path]))
        print(f"{name}, loaded: {megabytes} MB")
    if rows := int(rows):
        texts = fresh_texts(data)
        for count in (rows // 20, rows):
            print(
                "{:,} rows: {:,.0f} a second, {:.0f} MB at most".format(
                    count, *predict_file(bundle, texts, count)
                )
            )
        (classifier := hedgerow.load(bundle)).predict(islice(texts, rows // 50))
        some, start = list(islice(texts, rows // 20)), time.perf_counter()
        print(f"in process: {len(classifier.predict(some)) / (time.perf_counter() - start):,.0f} a second")


if __name__ == "__main__":
    main(*sys.argv[1:])
