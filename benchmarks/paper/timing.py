"""Timing several things in turns, so that whatever else the machine does slows them alike."""

import time

import numpy as np

from hedgerow.progress import track


def in_batches(run, size, texts):
    for start in range(0, len(texts), size):
        run(texts[start : start + size])


def median_seconds(calls, inputs):
    """Each call meets each input once. The first input only warms them up."""
    seconds = {name: [] for name in calls}
    for own in track(inputs, len(inputs), "rounds"):
        for name, call in calls.items():
            start = time.perf_counter()
            call(own)
            seconds[name].append(time.perf_counter() - start)
    return {name: float(np.median(own[1:])) for name, own in seconds.items()}
