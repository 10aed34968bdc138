"""Where a build's time goes, and how much of it more nodes could share.

Usage: python -m benchmarks.build_profile TRAIN.csv BUNDLE [BASE]
"""

import sys
import time

from ray.util.state import list_tasks

import hedgerow
from hedgerow.cluster.session import session
from hedgerow.config import DEFAULT_BASE


def busy(tasks, name):
    """Seconds during which at least one such task ran."""
    total = reached = 0
    for start, end in sorted((t.start_time_ms, t.end_time_ms) for t in tasks if t.name.endswith(name)):
        total, reached = total + max(0, end - max(start, reached)), max(reached, end)
    return total / 1000


def main(data, out, base=DEFAULT_BASE):
    start = time.monotonic()
    with session(dashboard=True) as cluster:
        hedgerow.build(data, out, base=base)
        whole = time.monotonic() - start
        tasks = list_tasks(f"http://{cluster.dashboard}", detail=True, limit=10_000, timeout=120)
    tasks = [task for task in tasks if task.start_time_ms and task.end_time_ms]
    swarm, trials = busy(tasks, ".advance"), busy(tasks, ".train")
    parts = {
        "dense model": busy(tasks, "train_teacher"),
        "ranking and retraining": busy(tasks, "compress_round") - swarm,
        "swarm": swarm,
        "trials": trials,
    }
    for name, seconds in {**parts, "the rest": whole - sum(parts.values()), "all": whole}.items():
        print(f"| {name} | {seconds:.0f} s | {seconds / whole:.0%} |")
    print(f"Serial share: {1 - (swarm + trials) / whole:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
