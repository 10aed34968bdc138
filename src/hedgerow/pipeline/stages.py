"""Running a stage of a build as a Ray task, on the largest node."""

import shlex
from collections.abc import Callable
from typing import Any, TypeVar

import ray
import torch

from hedgerow.cluster.nodes import largest_node, working_nodes
from hedgerow.cluster.session import Session
from hedgerow.cluster.workspace import Workspace
from hedgerow.errors import writing
from hedgerow.progress import say
from hedgerow.runtime.memory import release_memory
from hedgerow.training.storage import from_files, to_files

T = TypeVar("T")


@ray.remote(max_retries=3)
def _with_threads(threads: int, work: Callable[..., T], *arguments: Any) -> T:
    torch.set_num_threads(threads)
    result = work(*arguments)
    release_memory()  # training leaves gigabytes, and this worker then sits idle
    return result


def stage(work: Callable[..., T], *arguments: Any) -> T:
    """Call `work` on the largest node, with all of its cores."""
    while True:
        gpus, cpus = size = largest_node()
        call = _with_threads.options(num_cpus=cpus, num_gpus=gpus, name=work.__name__)
        result = call.remote(cpus, work, *arguments)
        # Ray retries a stage whose node died, but would wait for ever for another as large.
        while largest_node() >= size:
            if ray.wait([result], timeout=2)[0]:
                return ray.get(result)
        ray.cancel(result, force=True)


def checkpointed(work: Workspace, name: str, kind: type[T], make: Callable[..., T], *arguments: Any) -> T:
    """The checkpoint of this name, which a stage makes if the work folder does not have it."""
    if work.has(name):
        return from_files(work.load(name), kind)
    work.save(name, to_files(value := stage(make, *arguments)))
    return value


def announce(cluster: Session, work: Workspace) -> None:
    """Say where the build can be watched."""
    if (nodes := len(working_nodes())) > 1:
        say(f"Building on {nodes} nodes.")
    say(f"Trial curves: tensorboard --logdir {shlex.quote(str(work.folder / 'tune'))}")
    if cluster.dashboard:
        with writing(token := work.folder / "ray-token"):
            token.write_text(cluster.token or "")
        asks = f" (it asks for the token in {token})" if cluster.token else ""
        say(f"Actors and logs: http://{cluster.dashboard}{asks}")
