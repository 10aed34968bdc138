"""Serve a bundle, send it a whole test file, and compare its answers with `hedgerow.load`.

Usage: python benchmarks/http_agreement.py BUNDLE TEST.csv
"""

import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

import hedgerow
from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled
from hedgerow.serve.running import serving

TEXTS_A_REQUEST, CONNECTIONS = 32, 8


def main(bundle, test):
    classifier, data = hedgerow.load(bundle), read_labelled(test, DataConfig())
    local = np.array([prediction.label for prediction in classifier.predict(data.texts)])
    bodies = [
        {"inputs": [[text] for text in data.texts[start : start + TEXTS_A_REQUEST]]}
        for start in range(0, len(data.texts), TEXTS_A_REQUEST)
    ]
    with serving(classifier.bundle) as url, httpx.Client(base_url=url, timeout=60) as client:
        start = time.perf_counter()
        replies = ThreadPoolExecutor(CONNECTIONS).map(lambda body: client.post("/predict", json=body), bodies)
        served = np.array([answer[0]["label"] for reply in replies for answer in reply.json()])
        speed = len(served) / (time.perf_counter() - start)
        print(*re.findall("hedgerow_texts_total{.*", client.get("/metrics").text), sep="\n")
    agreement, accuracy = (served == local).mean(), (served == np.array(data.labels)).mean()
    print(f"agreement {agreement:.4f}, accuracy {accuracy:.3f}, {speed:.0f} texts/s")


if __name__ == "__main__":
    main(*sys.argv[1:])
