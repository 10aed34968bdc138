"""Several workers against one, over real gloo. `test_clusters.py` has them under Ray Train."""

import copy
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from hedgerow.cluster.training import Team, best_team
from hedgerow.compression.rounds import compress_round, plan_round
from hedgerow.decision import SingleLabel
from hedgerow.swarm.search import SwarmConfig, in_process
from hedgerow.training.teacher import TeacherPlan, train_teacher
from hedgerow.training.workers import data_parallel

WORKERS = 3


def stages(teacher):
    """Each kind of work that workers share: clean, edited, padded and spliced texts, inference and a cut."""
    data = replace(teacher.data, rule=SingleLabel((0,)))
    more = train_teacher(copy.deepcopy(teacher.model), data, TeacherPlan(14, 1, 100, lr_scale=3))
    plan = plan_round(teacher.model, 60, 0.2, SwarmConfig(2, 2, 1, 0.3), 4)
    rung = compress_round(teacher.model, teacher.data, plan, in_process)
    weights = [torch.cat([t.flatten() for t in own.model.state_dict().values()]) for own in (more, rung)]
    return weights, more.logits, more.data.spliced.teacher_logits, more.probes


@pytest.mark.slow
def test_three_workers_learn_what_one_does_and_agree_with_each_other_exactly(teacher, tmp_path):
    (tmp_path / "teacher").write_bytes(pickle.dumps(teacher))
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "ATEN_CPU_CAPABILITY": "avx2"}  # in float32
    places = [(rank, WORKERS) for rank in range(WORKERS)] + [(0, 1)]
    commands = ([sys.executable, __file__, tmp_path, *map(str, place)] for place in places)
    processes = [subprocess.Popen(command, env=environment) for command in commands]
    assert not any(process.wait(200) for process in processes)
    first, *others, alone = (pickle.loads((tmp_path / f"{r}-{n}").read_bytes()) for r, n in places)
    assert all(torch.equal(*pair) for other in others for pair in zip(first[0], other[0], strict=True))
    start = torch.cat([tensor.flatten() for tensor in teacher.model.state_dict().values()])
    assert (first[0][0] - alone[0][0]).norm() < 0.05 * (alone[0][0] - start).norm()
    assert (first[0][1] - alone[0][1]).norm() < 0.01 * alone[0][1].norm()
    for shared, own in zip(first[1:3], alone[1:3], strict=True):
        np.testing.assert_allclose(shared, own, atol=0.05)
    attacked = len(teacher.data.validation)  # rounding can tip the adversary's choice between two edits
    assert first[3][attacked:] == alone[3][attacked:] and np.equal(first[3], alone[3])[:attacked].mean() > 0.7


@pytest.mark.parametrize(
    ("nodes", "team"),
    [
        ([], Team(1, 1)),
        ([(0, 2)], Team(1, 2)),
        ([(0, 1), (0, 1)], Team(2, 1)),
        ([(0, 16), (0, 2), (0, 2)], Team(1, 16)),
        ([(0, 8), (0, 6), (0, 1)], Team(2, 6)),
        ([(0, 2)] * 20, Team(8, 2)),
        ([(0, 64)] * 2, Team(1, 32)),
        ([(1, 4), (0, 16), (0, 16)], Team(1, 4, 1)),
    ],
)
def test_the_team_is_the_one_with_most_cores_that_all_work_alike(nodes, team):
    assert best_team(nodes) == team


if __name__ == "__main__":
    folder, rank, size = Path(sys.argv[1]), *map(int, sys.argv[2:])
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/group{size}", rank=rank, world_size=size)
    with data_parallel():
        result = stages(pickle.loads((folder / "teacher").read_bytes()))
    (folder / f"{rank}-{size}").write_bytes(pickle.dumps(result))
