import numpy as np
import pytest

from benchmarks.paper.swarms import PRINTED
from hedgerow.actors.subpopulation import on_actors, swarm_hosts
from hedgerow.cluster.session import session
from hedgerow.progress import watched
from hedgerow.swarm.rules import Constants, leap, schedule, velocity
from hedgerow.swarm.search import SwarmConfig, in_process, minimise

CENTRES = np.random.default_rng(0).uniform(-0.6, 0.6, (3, 8))


def spheres(centres):
    return lambda position, segments: float(sum(((position - centres[s]) ** 2).sum() for s in segments))


def test_the_swarm_finds_the_optimum_of_all_segments_together():
    best, loss = minimise(in_process(spheres(CENTRES)), np.zeros(8), SwarmConfig(10, 40, segments=3))
    np.testing.assert_allclose(best, CENTRES.mean(0), atol=0.03)
    assert loss == pytest.approx(spheres(CENTRES)(best, range(3)))


def test_the_default_constants_beat_the_printed_ones_on_a_shifted_function():
    default, printed = (
        minimise(in_process(spheres(CENTRES)), np.zeros(8), SwarmConfig(10, 80, 1, constants=constants))[1]
        for constants in (Constants(), PRINTED)
    )
    assert default < printed / 10


def test_a_good_start_is_never_lost():
    best, loss = minimise(in_process(spheres(CENTRES)), CENTRES[0], SwarmConfig(3, 5, segments=1))
    assert loss == 0 and (best == CENTRES[0]).all()


def test_every_start_is_tried_and_each_subpopulation_plots_its_best():
    points, starts = [], np.array([np.ones(8), -np.ones(8), CENTRES[1], CENTRES[0]])
    with watched(points.append):
        best, _ = minimise(in_process(spheres(CENTRES)), starts, SwarmConfig(2, 0, segments=1), "cut")
    assert (best == CENTRES[0]).all() and min(point.value for point in points) == 0
    assert [point.run for point in points] == [f"cut/subpopulation {n}" for n in (1, 2, 3)]


def test_final_segments_unmask_a_position_that_was_lucky_on_the_first():
    centres, config = CENTRES[[0, 1, 1, 1]], SwarmConfig(3, 0, segments=1, spread=0, final_segments=3)
    assert (minimise(in_process(spheres(centres)), CENTRES[:2], config)[0] == CENTRES[1]).all()


def test_a_particle_on_its_own_best_leaps_no_further_than_the_cap():
    assert leap(np.zeros((1, 4)), np.zeros((1, 4)), 5.0) == pytest.approx(5.0)


def test_the_controller_slows_particles_only_after_exploring():
    assert [schedule(PRINTED, t).limit for t in (9, 10, 11)] == pytest.approx([1, 0.2, 0.04])


def test_only_the_first_rule_flees_the_worst_positions():
    here, worst = np.zeros((1, 4)), np.full((1, 4), 0.5)
    moves = [
        velocity(Constants(a=0), rule, 0, here, here, (here, here, worst, worst), np.random.default_rng(0))
        for rule in range(3)
    ]
    assert (moves[0] < 0).all() and not moves[1].any() and not moves[2].any()


@pytest.mark.slow
def test_actors_give_the_result_of_one_process():
    config, loss = SwarmConfig(3, 4, segments=2, seed=7), spheres(CENTRES)
    with session(), swarm_hosts(3) as hosts:
        remote = minimise(on_actors(hosts, loss), np.zeros(8), config)
    np.testing.assert_array_equal(remote[0], minimise(in_process(loss), np.zeros(8), config)[0])
