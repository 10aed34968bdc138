"""Data parallelism: every worker runs the same code, on its own share of each batch.

Outside `data_parallel` there is one worker, and these functions change nothing. Workers exchange only
numbers and JSON, because their connections are not guarded by Ray's token.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, distributed

_place = ContextVar("rank and count", default=(0, 1))


@contextmanager
def data_parallel() -> Iterator[None]:
    """Share the work of this block with the rest of torch's process group."""
    token = _place.set((distributed.get_rank(), distributed.get_world_size()))
    try:
        yield
    finally:
        _place.reset(token)


def worker() -> int:
    """This worker's rank. Worker 0 reports and decides for all."""
    return _place.get()[0]


def workers() -> int:
    """How many share the work."""
    return _place.get()[1]


def own_share[T](items: Sequence[T], sizes: Sequence[int] | None = None) -> list[T]:
    """In their order. Each item, largest first, goes to the worker that has least so far."""
    sizes, loads, own = sizes or [1] * len(items), [0] * workers(), []
    for n in sorted(range(len(items)), key=lambda n: -sizes[n]):
        loads[least := loads.index(min(loads))] += max(1, sizes[n])
        own += [n] * (least == worker())
    return [items[n] for n in sorted(own)]


@torch.no_grad()
def add_up(tensors: Sequence[Tensor], wire: torch.dtype = torch.float32) -> None:
    """Replace each tensor with its sum over the workers, in one exchange of the `wire` type."""
    if workers() == 1:
        return
    sizes = [tensor.numel() for tensor in tensors]
    parts = (flat := torch.empty(sum(sizes), dtype=wire)).split(sizes)
    for tensor, part in zip(tensors, parts, strict=True):
        part.view(tensor.shape).copy_(tensor)
    distributed.all_reduce(flat)
    for tensor, part in zip(tensors, parts, strict=True):
        tensor.copy_(part.view(tensor.shape))


def add_up_rows(table: Tensor) -> None:
    """`add_up` for a table that is mostly zeros, such as the word vectors' gradient."""
    if workers() == 1:
        return
    add_up([used := torch.linalg.vector_norm(table, dim=1)])
    add_up([rows := table[used > 0]])
    table[used > 0] = rows


def shared_out[T](compute: Callable[[list[T]], NDArray[np.float32]], items: list[T]) -> NDArray[np.float32]:
    """A row for each item, of which each worker computes its share."""
    if workers() == 1 or len(items) < workers():
        return compute(items)
    own = compute(own_share(items))
    whole = np.zeros((len(items), *own.shape[1:]), np.float32)
    whole[own_share(range(len(items)))] = own
    add_up([torch.from_numpy(whole)])
    return whole


def gathered(value: Any) -> list[Any]:
    """Each worker's value, which JSON must be able to hold."""
    if workers() == 1:
        return [value]
    own = torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)
    sizes = torch.zeros(workers(), dtype=torch.int64)
    sizes[worker()] = len(own)
    distributed.all_reduce(sizes)
    parts = (flat := torch.zeros(int(sizes.sum()), dtype=torch.uint8)).split(sizes.tolist())
    parts[worker()].copy_(own)
    distributed.all_reduce(flat)
    return [json.loads(part.numpy().tobytes()) for part in parts]


def agreed[T](value: T) -> T:
    """Worker 0's value, for a decision that clocks or rounding could make differently on each."""
    return gathered(value)[0]
