"""How fast one core cleans texts and finds their readings, with no model.

Usage: python -m benchmarks.readings BUNDLE TEXTS.csv OTHER.csv

The speed depends on how many of the words are new. So the texts are read by a fresh process, by one that has
read the other file, and by one that has read these very texts.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import batched

from hedgerow.data.columns import texts_in_batches
from hedgerow.runtime.benchmark import spread, with_spread
from hedgerow.runtime.bundle import open_bundle

ROUNDS, BATCH = 3, 512


def speed(bundle, earlier, texts):
    read = open_bundle(bundle).reader().loaded().screen.lines
    for own in (earlier, texts):
        start = time.process_time()
        for batch in batched(own, BATCH, strict=False):
            read(batch)
    return len(texts) / (time.process_time() - start)


def main(bundle, *files):
    texts, other = ([text for _, own in texts_in_batches(file, None) for text in own] for file in files)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for title, earlier in {"nothing": [], "the other file": other, "the same texts": texts}.items():
            speeds = [fresh.submit(speed, bundle, earlier, texts).result() for _ in range(ROUNDS)]
            print(f"after {title}: {with_spread(spread(speeds))} texts/s")


if __name__ == "__main__":
    main(*sys.argv[1:])
