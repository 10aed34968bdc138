"""One actor for each ExPSO subpopulation."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import ray
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from hedgerow.swarm.search import RULES, Advance, Loss, Step, Subpopulation, advance


class SubpopulationHost:
    """Fetches a round's model and data once. It keeps nothing that a restart could lose."""

    def __init__(self) -> None:
        torch.set_num_threads(1)  # sums then add up in the same order on every node
        self.held: tuple[ray.ObjectRef, Loss] | None = None

    def advance(self, group: Subpopulation, step: Step, loss: list[ray.ObjectRef]) -> Subpopulation:
        """The reference comes inside a list, or Ray would fetch it again for every call."""
        if self.held is None or self.held[0] != loss[0]:
            self.held = loss[0], ray.get(loss[0])
        return advance(group, step, self.held[1])


def start_hosts() -> list[Any]:
    """Spread over the nodes that exist. They reserve no CPU, because the stage that waits on them has."""
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    actor = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=3)(SubpopulationHost)
    return [
        actor.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True)).remote()
        for node in islice(cycle(nodes), RULES)
    ]


def on_actors(hosts: Sequence[Any], loss: Loss) -> Advance:
    shared = [ray.put(loss)]

    def advance_all(groups: Sequence[Subpopulation], step: Step) -> list[Subpopulation]:
        return ray.get(
            [host.advance.remote(group, step, shared) for host, group in zip(hosts, groups, strict=True)]
        )

    return advance_all
