"""Running a stage of a build as a Ray task, on the largest node."""

import shlex
from collections.abc import Callable
from typing import Any, TypeVar

import ray
import torch

from hedgerow.cluster.nodes import largest_node, working_nodes
from hedgerow.cluster.session import Session
from hedgerow.cluster.workspace import Workspace
from hedgerow.progress import say
from hedgerow.runtime.memory import release_memory

T = TypeVar("T")


@ray.remote(max_retries=3)
def _with_threads(threads: int, work: Callable[..., T], *arguments: Any) -> T:
    torch.set_num_threads(threads)
    result = work(*arguments)
    release_memory()  # training leaves gigabytes, and this worker then sits idle
    return result


def stage(work: Callable[..., T], *arguments: Any) -> T:
    while True:
        gpus, cpus = size = largest_node()
        call = _with_threads.options(num_cpus=cpus, num_gpus=gpus, name=work.__name__)
        result = call.remote(cpus, work, *arguments)
        # Ray retries a stage whose node died, but would wait for ever for another as large.
        while largest_node() >= size:
            if ray.wait([result], timeout=2)[0]:
                return ray.get(result)
        ray.cancel(result, force=True)


def announce(cluster: Session, work: Workspace) -> None:
    if (nodes := len(working_nodes())) > 1:
        say(f"Building on {nodes} nodes.")
    say(f"Trial curves: tensorboard --logdir {shlex.quote(str(work.folder / 'tune'))}")
    if cluster.dashboard:
        (token := work.folder / "ray-token").write_text(cluster.token or "")
        asks = f" (it asks for the token in {token})" if cluster.token else ""
        say(f"Actors and logs: http://{cluster.dashboard}{asks}")
