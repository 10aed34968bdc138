"""Fitting a build into `--minutes`, and climbing no higher than the sweep needs. Clocks here are made up."""

import math
from itertools import count
from random import Random

import numpy as np
import pytest

from hedgerow.compression.rounds import Round
from hedgerow.config import BuildConfig
from hedgerow.decision import SingleLabel
from hedgerow.errors import UserError
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.estimate import Estimate, Speed, fitted_budget
from hedgerow.pipeline.ladder import Start, climb
from hedgerow.pipeline.recipe import Recipe, build_recipe
from hedgerow.pipeline.timetable import Stage, Timetable
from hedgerow.progress import Point
from hedgerow.training import loop
from hedgerow.training.judging import QualityCheck

STAGES = [
    Stage("dense", 20, 400, 1.5, 45),
    *(Stage(f"cut {n}", 10, 80, 0.5) for n in range(5)),
    Stage("end", 5),
]


def simulated(deadline, slowness):
    """When the build ends, and when each stage expected it to. `slowness` is a function of the time."""
    now, expected = [0.0], []
    timetable = Timetable(deadline=deadline, clock=lambda: now[0])
    for n, stage in enumerate(STAGES):
        timetable.begin(stage, STAGES[n + 1 :])
        expected.append(now[0] + timetable.seconds_left)
        allowance = timetable.allowance()
        now[0] += stage.fixed * slowness(now[0])
        end = now[0] + allowance
        for step in range(1, stage.steps + 1):
            now[0] += stage.step * slowness(now[0])
            timetable.note(Point(stage.name, loop.LOSS, step, 0.0))
            timetable.note(Point("trials/ahead", loop.LOSS, 1000, 0.0))
            if now[0] >= end:
                break
    return now[0], expected


@pytest.mark.parametrize("seed", range(20))
def test_a_deadline_is_met_though_the_machines_load_changes(seed):
    rng = Random(seed)
    deadline, change = rng.uniform(400, 600), rng.uniform(0, 400)
    before, after = rng.uniform(0.8, 2.5), rng.uniform(0.8, 2.5)
    end, _ = simulated(deadline, lambda now: before if now < change else after)
    assert end == pytest.approx(deadline, rel=0.1)


@pytest.mark.parametrize("slowness", [0.4, 1, 3])
def test_the_time_left_is_right_once_a_stage_has_been_timed(slowness):
    end, expected = simulated(math.inf, lambda _: slowness)
    assert end == pytest.approx(875 * slowness) and expected[1:] == pytest.approx([end] * 6, rel=0.02)


def test_training_that_runs_out_of_time_still_decays_its_learning_rate(monkeypatch):
    monkeypatch.setattr(loop.time, "monotonic", count().__next__)
    cut_short, whole = list(loop._schedule(1000, 100)), list(loop._schedule(100, math.inf))
    assert cut_short[1:] == pytest.approx(whole[1:], abs=0.02) and len(list(loop._schedule(30, 100))) == 30


def test_the_least_minutes_that_a_refusal_gives_are_accepted(teacher):
    estimate, default = Estimate(Speed(1.0, 0.003, 0.01), 2000, 18_000), TrainingBudget.for_rows(18_000)

    def fitted(minutes):
        return fitted_budget(
            default, lambda own: build_recipe(BuildConfig(), own, teacher.model, False), estimate, minutes, 10
        )

    with pytest.raises(UserError, match="at least") as refusal:
        fitted(1)
    least = float(str(refusal.value).split()[-1].rstrip("."))
    assert fitted(least).share < fitted(2 * least).share < fitted(100 * least).share == 1


@pytest.mark.parametrize(
    ("broken", "cut", "kept"),
    [
        ({}, [50, 65, 75, 80, 90], [50, 65, 75, 80, 90]),
        ({90: 100}, [50, 65, 75, 80, 90], [50, 65, 75, 80]),
        ({75: 20, 80: 20}, [50, 65, 75, 80], [50, 65, 75, 80]),
        ({65: 100}, [50, 65, 30], [50, 30]),
    ],
)
def test_the_ladder_cuts_only_what_the_sweep_may_use(broken, cut, kept):
    """`broken` is how many of 1,000 verdicts each rate gets wrong."""
    truth, made = np.eye(2)[np.arange(1000) % 2], []
    gentle, *rounds = (Round(rate, 0, 0, None, 0) for rate in (30, 50, 65, 75, 80, 90))

    def cutter(start, plan, later):
        made.append(plan.rate)
        assert (start.key == "dense") == (plan.rate <= 50)
        return Start(None, "cut"), 4 * np.where(
            np.arange(1000)[:, None] < broken.get(plan.rate, 0), 1 - truth, truth
        )

    recipe, check = (
        Recipe(None, (), tuple(rounds), True, gentle),
        QualityCheck(SingleLabel(), truth, 4 * truth, 1),
    )
    assert [rate for rate, _ in climb(Start(None, "dense"), recipe, check, cutter)] == kept and made == cut
