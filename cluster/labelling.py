"""Labelling texts on a cluster with Ray Data.

Only texts and verdicts cross the network. The driver reads and writes the files, so no disk need be shared.
"""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import chain

import numpy as np
import pyarrow as pa
import ray

from hedgerow.cluster.nodes import total_cpus
from hedgerow.data.limits import BATCH_SIZE
from hedgerow.runtime.bundle import Bundle, unpack
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.columns import Columns

Labeller = Callable[[Classifier, list[str]], Columns]
BLOCK_ROWS = 512  # about a second's work, which is all that a lost task costs
WINDOW_BLOCKS = 16  # for each CPU: those that one data set holds
WINDOWS = 2  # under way at once, so that the next keeps the CPUs busy as one ends
WINDOW_SIZE = 8 * BATCH_SIZE  # characters, at most


@lru_cache(maxsize=1)
def _classifier(contents: ray.ObjectRef) -> Classifier:
    return Classifier(unpack(ray.get(contents)))


def _label_block(block: pa.Table, contents: list[ray.ObjectRef], labeller: Labeller) -> Columns:
    return {"row": block["row"].to_numpy()} | labeller(_classifier(contents[0]), block["text"].to_pylist())


def _label_window(texts: list[str], contents: ray.ObjectRef, labeller: Labeller) -> Columns:
    size = min(BLOCK_ROWS, -(-len(texts) // total_cpus()))
    blocks = [
        pa.table({"row": np.arange(start, start + len(own)), "text": pa.array(own, pa.large_string())})
        for start in range(0, len(texts), size)
        if (own := texts[start : start + size])
    ]
    label = partial(_label_block, contents=[contents], labeller=labeller)
    labelled = ray.data.from_arrow(blocks).map_batches(
        label, batch_size=None, batch_format="pyarrow", num_cpus=1
    )
    answers = list(labelled.iter_batches(batch_size=None))
    columns = {key: np.concatenate([one[key] for one in answers]) for key in answers[0]}
    order = columns.pop("row").argsort()
    return {key: column[order] for key, column in columns.items()}


def _windows[T](batches: Iterable[tuple[T, Sequence[str]]]) -> Iterator[list[tuple[T, Sequence[str]]]]:
    window, rows, size = [], 0, 0
    for batch in batches:
        window.append(batch)
        rows, size = rows + len(batch[1]), size + sum(map(len, batch[1]))
        if size >= WINDOW_SIZE or rows >= BLOCK_ROWS * WINDOW_BLOCKS * total_cpus():
            yield window
            window, rows, size = [], 0, 0
    if window:
        yield window


def label_on_cluster[T](
    bundle: Bundle, batches: Iterable[tuple[T, Sequence[str]]], labeller: Labeller
) -> Generator[tuple[T, Columns]]:
    """The verdicts on each batch of texts, in order, beside whatever came with it.

    The texts stay in the driver's object store, from which Ray redoes any block that a lost node had.
    """
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    contents, pool = ray.put(bundle.contents()), ThreadPoolExecutor(WINDOWS)
    under_way: deque[tuple[list[tuple[T, Sequence[str]]], Future[Columns]]] = deque()

    def oldest() -> Iterator[tuple[T, Columns]]:
        (window, future), start = under_way.popleft(), 0
        for item, texts in window:
            yield item, {key: column[start : start + len(texts)] for key, column in future.result().items()}
            start += len(texts)

    try:
        for window in _windows(batches):
            texts = list(chain.from_iterable(own for _, own in window))
            under_way.append((window, pool.submit(_label_window, texts, contents, labeller)))
            if len(under_way) == WINDOWS:
                yield from oldest()
        while under_way:
            yield from oldest()
    finally:
        pool.shutdown(cancel_futures=True)  # Ray would end this whole process if it shut down under them
