"""What the cluster has to work with at this moment."""

from typing import Any

import ray
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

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


def total_cpus() -> int:
    """Of all the working nodes, and at least one."""
    return max(1, sum(cpus for _, cpus in working_nodes().values()))


def beside_driver() -> dict[str, Any]:
    """The options of an actor that must live as long as this process's node does."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return {**NO_CPU, "scheduling_strategy": here}


def local_queue() -> Queue:
    """One that any node can use, and that no other node's loss can empty."""
    return Queue(actor_options=beside_driver())
