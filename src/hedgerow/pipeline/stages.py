"""What every stage of a build has around it: workers, a checkpoint, and a place in the timetable."""

import math
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hedgerow.cluster.nodes import working_nodes
from hedgerow.cluster.session import Session, session
from hedgerow.cluster.training import Trainer
from hedgerow.cluster.workspace import Workspace, workspace
from hedgerow.errors import writing
from hedgerow.pipeline.monitor import monitoring
from hedgerow.pipeline.timetable import Timetable
from hedgerow.progress import say
from hedgerow.runtime.memory import release_memory
from hedgerow.training.storage import from_files, to_files
from hedgerow.tune.running import LOGS


@dataclass(frozen=True)
class Stages:
    """One build's work folder, workers and timetable."""

    work: Workspace
    trainer: Trainer
    timetable: Timetable
    cluster: Session

    def checkpointed[T](self, name: str, kind: type[T], make: Callable[..., T], *arguments: Any) -> T:
        """The checkpoint of this name, which the workers make if the work folder does not have it."""
        if self.work.has(name):
            return from_files(self.work.load(name), kind)
        self.work.save(name, to_files(value := self.trainer.run(make, *arguments)))
        release_memory()  # of the copies that sending and saving a model make
        return value

    def announce(self) -> None:
        """Say where the build runs, and where it can be watched."""
        if (nodes := len(working_nodes())) > 1:
            say(f"Building on {nodes} nodes, of which {self.trainer.start().workers} train each model.")
        say(f"Curves and trials: tensorboard --logdir {shlex.quote(str(self.work.folder / LOGS))}")
        if dashboard := self.cluster.dashboard:
            with writing(token := self.work.folder / "ray-token"):
                token.write_text(self.cluster.token or "")
            asks = f" (it asks for the token in {token})" if self.cluster.token else ""
            say(f"Actors and logs: http://{dashboard}{asks}")


@contextmanager
def build_stages(out: Path, address: str | None, deadline: float = math.inf) -> Iterator[Stages]:
    """For the build that writes `out`. The `deadline` is by `time.monotonic`."""
    timetable = Timetable(deadline=deadline)
    with (
        workspace(out) as work,
        session(address, dashboard=True) as cluster,
        monitoring(timetable, work.folder / LOGS) as watcher,
    ):
        trainer = Trainer(watcher)
        try:
            yield Stages(work, trainer, timetable, cluster)
        finally:
            trainer.abort()
