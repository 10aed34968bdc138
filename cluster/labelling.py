"""Labelling texts on a cluster with Ray Data.

Only texts and verdicts cross the network. The driver reads and writes the files, so no disk need be shared.
"""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa
import ray

from hedgerow.cluster.nodes import total_cpus
from hedgerow.data.limits import BATCH_SIZE
from hedgerow.metrics import Bools, Floats
from hedgerow.runtime.bundle import Bundle, unpack
from hedgerow.runtime.classifier import Classifier

T = TypeVar("T")
Labelled = tuple[T, Bools, Floats]  # which labels hold and their scores, with a row for each text
BLOCK_ROWS = 512  # about a second's work, which is all that a lost task costs
WINDOW_BLOCKS = 16  # for each CPU: those that one data set holds
WINDOWS = 2  # under way at once, so that the next keeps the CPUs busy as one ends
WINDOW_SIZE = 8 * BATCH_SIZE  # characters, at most


@lru_cache(maxsize=1)
def _classifier(contents: ray.ObjectRef) -> Classifier:
    return Classifier(unpack(ray.get(contents)))


def _label_block(block: pa.Table, contents: list[ray.ObjectRef], seed: int) -> dict[str, np.ndarray]:
    verdicts = _classifier(contents[0]).verdicts(block["text"].to_pylist(), seed)
    return {"row": block["row"].to_numpy(), "holds": verdicts.holds, "scores": verdicts.scores}


def _label_window(texts: list[str], contents: ray.ObjectRef, seed: int) -> tuple[Bools, Floats]:
    size = min(BLOCK_ROWS, -(-len(texts) // total_cpus()))
    blocks = [
        pa.table({"row": np.arange(start, start + len(own)), "text": pa.array(own, pa.large_string())})
        for start in range(0, len(texts), size)
        if (own := texts[start : start + size])
    ]
    label = partial(_label_block, contents=[contents], seed=seed)
    labelled = ray.data.from_arrow(blocks).map_batches(
        label, batch_size=None, batch_format="pyarrow", num_cpus=1
    )
    answers = list(labelled.iter_batches(batch_size=None))
    rows, holds, scores = (
        np.concatenate([one[key] for one in answers]) for key in ("row", "holds", "scores")
    )
    return holds[order := rows.argsort()], scores[order]


def _windows(batches: Iterable[tuple[T, Sequence[str]]]) -> Iterator[list[tuple[T, Sequence[str]]]]:
    window, rows, size = [], 0, 0
    for batch in batches:
        window.append(batch)
        rows, size = rows + len(batch[1]), size + sum(map(len, batch[1]))
        if size >= WINDOW_SIZE or rows >= BLOCK_ROWS * WINDOW_BLOCKS * total_cpus():
            yield window
            window, rows, size = [], 0, 0
    if window:
        yield window


def label_on_cluster(
    bundle: Bundle, batches: Iterable[tuple[T, Sequence[str]]], seed: int
) -> Generator[Labelled[T], None, None]:
    """The verdicts on each batch of texts, in order, beside whatever came with it.

    The texts stay in the driver's object store, from which Ray redoes any block that a lost node had.
    """
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    contents, pool = ray.put(bundle.contents()), ThreadPoolExecutor(WINDOWS)
    under_way: deque[tuple[list[tuple[T, Sequence[str]]], Future[tuple[Bools, Floats]]]] = deque()

    def oldest() -> Iterator[Labelled[T]]:
        window, future = under_way.popleft()
        ends = np.cumsum([len(texts) for _, texts in window])[:-1]
        holds, scores = future.result()
        return zip((item for item, _ in window), np.split(holds, ends), np.split(scores, ends), strict=True)

    try:
        for window in _windows(batches):
            texts = list(chain.from_iterable(own for _, own in window))
            under_way.append((window, pool.submit(_label_window, texts, contents, seed)))
            if len(under_way) == WINDOWS:
                yield from oldest()
        while under_way:
            yield from oldest()
    finally:
        pool.shutdown(cancel_futures=True)  # Ray would end this whole process if it shut down under them
