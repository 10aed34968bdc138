"""One actor for each ExPSO subpopulation, and helpers on any further nodes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from typing import Any

import numpy as np
import ray
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from hedgerow.cluster.nodes import NO_CPU, working_nodes
from hedgerow.runtime.memory import release_memory
from hedgerow.swarm.rules import Array
from hedgerow.swarm.search import RULES, Advance, Loss, Step, Subpopulation, advance, each

Shared = list[ray.ObjectRef]  # inside a list, or Ray would fetch the object again for every call


class SubpopulationHost:
    """Fetches a round's model and data once. It keeps nothing that a restart could lose."""

    def __init__(self) -> None:
        torch.set_num_threads(1)  # sums then add up in the same order on every node
        self.held: tuple[ray.ObjectRef, Loss] | None = None

    def losses(self, positions: Array, segments: range, loss: Shared) -> Array:
        """Each position's loss on these segments."""
        if self.held is None or self.held[0] != loss[0]:
            self.held = None  # or it would hold two models at once
            self.held = loss[0], ray.get(loss[0])
            release_memory()
        return each(self.held[1])(positions, segments)

    def advance(self, group: Subpopulation, step: Step, loss: Shared, helpers: list[Any]) -> Subpopulation:
        """One step of a subpopulation, with its evaluations shared between this actor and the helpers."""

        def shared_out(positions: Array, segments: range) -> Array:
            own, *parts = np.array_split(positions, 1 + len(helpers))
            calls = [h.losses.remote(part, segments, loss) for h, part in zip(helpers, parts, strict=True)]
            return np.concatenate([self.losses(own, segments, loss), *ray.get(calls)])

        return advance(group, step, shared_out)


@contextmanager
def swarm_hosts(particles: int) -> Iterator[list[Any]]:
    """As many on each node, up to one a particle. They reserve no CPU, since the stage that waits has."""
    nodes = list(working_nodes())
    count = min(len(nodes) * -(-RULES // len(nodes)), RULES * particles)
    actor = ray.remote(**NO_CPU, max_restarts=-1, max_task_retries=3)(SubpopulationHost)
    hosts: list[Any] = [
        actor.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True)).remote()
        for node in islice(cycle(nodes), count)
    ]
    try:
        yield hosts
    finally:
        for host in hosts:
            ray.kill(host)


def on_actors(hosts: Sequence[Any], loss: Loss) -> Advance:
    """Advance the subpopulations side by side, each on its own third of the hosts."""
    shared = [ray.put(loss)]

    def advance_all(groups: Sequence[Subpopulation], step: Step) -> list[Subpopulation]:
        teams = [hosts[rule::RULES] for rule in range(RULES)]
        return ray.get(
            [
                leader.advance.remote(group, step, shared, helpers)
                for (leader, *helpers), group in zip(teams, groups, strict=True)
            ]
        )

    return advance_all
