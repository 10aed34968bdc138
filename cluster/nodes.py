"""What the cluster has to work with at this moment."""

from typing import Any

import ray

# Ray puts an actor that asks for nothing at all on a random node, whichever one it was told to prefer.
NO_CPU: dict[str, Any] = {"num_cpus": 0, "memory": 2**20}


def working_nodes() -> dict[str, tuple[int, int]]:
    """By id, each node's GPUs (at most one, since a model trains on one) and CPUs."""
    alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {
        node: (int(min(1, has.get("GPU", 0))), int(has["CPU"]))
        for node, has in alive.items()
        if has.get("CPU", 0) >= 1
    }


def largest_node() -> tuple[int, int]:
    """What a stage of a build should ask for. An autoscaler answers one CPU by starting a node."""
    return max(working_nodes().values(), default=(0, 1))
