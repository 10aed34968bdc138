"""Watching a build: one display of its stage and the time left, and its curves in TensorBoard."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ray.exceptions import RayError
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from tensorboardX import SummaryWriter

from hedgerow.cluster.nodes import local_queue
from hedgerow.pipeline.timetable import Timetable
from hedgerow.progress import EVERY, Point, Watcher, duration, say

POLL_SECONDS, FLUSH_SECONDS = 1.0, 5


def status(timetable: Timetable) -> str:
    """Such as `65% cut, step 12 of 49: about 6 min left in all`."""
    stage, done, left = timetable.stages[0], timetable.steps_done, duration(timetable.seconds_left)
    total = f" of {stage.steps}" if timetable.deadline == math.inf else ""  # or the clock may end it sooner
    steps = f", step {done}{total}" if done else ""
    return f"{stage.name.capitalize()}{steps}: about {left} left in all"


class _Display:
    """A live bar in a terminal. Anywhere else, a line for each stage and now and then within one."""

    def __init__(self, timetable: Timetable) -> None:
        self.timetable, self.start, self.said = timetable, time.monotonic(), (0.0, "")
        console = Console(stderr=True)
        columns = SpinnerColumn(), TimeElapsedColumn(), BarColumn(20), TextColumn("{task.description}")
        self.bar = Progress(
            *columns,
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_interactive,
        )
        self.task = self.bar.add_task("Starting", total=None)

    def refresh(self) -> None:
        now, timetable = time.monotonic(), self.timetable
        if timetable.stages:
            line, elapsed, name = status(timetable), now - self.start, timetable.stages[0].name
            whole = elapsed + timetable.seconds_left + 1
            self.bar.update(self.task, description=line, completed=elapsed, total=whole)
            if self.bar.disable and (name != self.said[1] or now - self.said[0] > EVERY):
                self.said = now, name
                say(f"  {line}")
        self.bar.refresh()


@contextmanager
def monitoring(timetable: Timetable, folder: Path) -> Iterator[Watcher]:
    """Yields the watcher for any node to report its points to. Curves go into `folder` as they come."""
    queue, over, display = local_queue(), threading.Event(), _Display(timetable)
    writers: dict[str, SummaryWriter] = {}

    def take_in() -> None:
        points: list[Point] = queue.get_nowait_batch(count) if (count := queue.qsize()) else []
        for point in points:
            timetable.note(point)
            if point.run not in writers:
                writers[point.run] = SummaryWriter(str(folder / point.run), flush_secs=FLUSH_SECONDS)
            writers[point.run].add_scalar(point.curve, point.value, point.step)

    def watch() -> None:
        with suppress(RayError, OSError):  # the build itself will say that Ray or the disk has failed
            while not over.wait(POLL_SECONDS):
                take_in()
                display.refresh()
            take_in()

    thread = threading.Thread(target=watch, daemon=True)
    with display.bar:
        thread.start()
        try:
            yield queue.put_nowait
        finally:
            over.set()
            thread.join(10)
            for writer in list(writers.values()):
                writer.close()
