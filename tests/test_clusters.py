"""Real Ray nodes in network namespaces. Those marked `cluster` run with `make test-cluster`."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import hosts
import kubernetes_validate
import pandas
import pytest
import yaml
from conftest import reviews, write_csv
from hosts import wait_until
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.serve.schema import ServeDeploySchema

import hedgerow
from hedgerow.compression.rounds import Round, prepare_search
from hedgerow.swarm.search import SwarmConfig

ROOT = Path(__file__).parents[1]
BUILD = "build data/reviews.csv --base data/base --out bundle"
ASK = """python -c 'import httpx
reply = httpx.post("http://127.0.0.1:8000/predict", json={"inputs": "a t3rrible film"}, timeout=90)
print(reply.headers["x-hedgerow-bundle"], reply.json()[0]["label"])'"""
SWARM = """
import pickle, numpy as np, psutil, ray, torch
from hedgerow.actors.subpopulation import on_actors, swarm_hosts
from hedgerow.cluster.session import session
from hedgerow.swarm.search import SwarmConfig, in_process, minimise

torch.set_num_threads(1)
size, fitness = pickle.load(open("fitness", "rb"))
ballast, config, sent = np.ones(2**21), SwarmConfig(3, 4, 2), []
def loss(particle, segments):
    return fitness(particle, segments) * ballast[0]

with session("auto"), swarm_hosts(3) as actors:
    def received(_):
        return (ray.util.get_node_ip_address(), psutil.net_io_counters(pernic=True)["eth0"].bytes_recv)
    counters = lambda: dict(ray.get([actor.__ray_call__.remote(received) for actor in actors]))
    start, advance = counters(), on_actors(actors, loss)
    def watched(groups, step):
        before = psutil.net_io_counters(pernic=True)["eth0"]
        groups = advance(groups, step)
        after = psutil.net_io_counters(pernic=True)["eth0"]
        sent.append(after.bytes_sent + after.bytes_recv - before.bytes_sent - before.bytes_recv)
        return groups
    there = minimise(watched, np.zeros(size), config)
    fetched = {node: count - start[node] for node, count in counters().items()}
    where = lambda host: host.held and ray.util.get_node_ip_address()
    nodes = ray.get([actor.__ray_call__.remote(where) for actor in actors])
here = minimise(in_process(loss), np.zeros(size), config)
pickle.dump((here, there, nodes, sent, fetched), open("result", "wb"))
"""


@pytest.fixture
def network():
    if not hosts.POSSIBLE:
        pytest.skip("this user may not make namespaces")
    network = hosts.Network()
    yield network
    network.close()


@pytest.fixture
def give_data(data, base):
    def give(host):
        shutil.copytree(base, host.disk / "data/base")
        shutil.copy(data, host.disk / "data")

    return give


def labels_well(host, name="bundle"):
    predictions = hedgerow.load(host.disk / name).predict(["the plot was terrible", "a lovely, superb film"])
    return [prediction.label for prediction in predictions] == ["bad", "good"]


def test_the_cluster_files_fit_their_schemas():
    def read(name):
        return yaml.safe_load((ROOT / name).read_text())

    for name in ("cluster/local.yaml", "cluster/aws.yaml"):
        validate_config(prepare_config(read(name)))
    kuberay = read("cluster/kuberay.yaml")["spec"]
    service, _ = yaml.safe_load_all((ROOT / "serve/rayservice.yaml").read_text())
    assert ServeDeploySchema(**yaml.safe_load(service["spec"]["serveConfigV2"])).applications
    serving = service["spec"]["rayClusterConfig"]["headGroupSpec"]
    for group in (serving, kuberay["headGroupSpec"], *kuberay["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", **group["template"]}
        kubernetes_validate.validate(pod, kubernetes_validate.latest_version(), strict=True)
    assert ServeDeploySchema(**read("serve/config.yaml")).http_options.host == "127.0.0.1"


@pytest.mark.cluster
def test_workers_that_cannot_see_the_drivers_disk_train_together_and_label_a_folder(network, give_data):
    head, worker, _ = (network.ray_node(cpus) for cpus in (0, 1, 1))
    give_data(head)
    worker.run("test ! -e data")
    said = head.run(f"hedgerow {BUILD} --rates 30 --address {head.address}:6379")
    assert "2 train each model" in said and "Trial at 30%" in said and labels_well(head)
    assert "pid=" not in said and "raylet" not in said
    head.run("hedgerow predict bundle 'data/*.csv' --out there.csv --address auto")
    there = pandas.read_csv(head.disk / "there.csv")
    assert list(there.prediction) == [
        p.label for p in hedgerow.load(head.disk / "bundle").predict(there.text)
    ]


@pytest.mark.cluster
def test_losing_one_of_the_workers_that_train_costs_only_the_stage_under_way(network, give_data):
    head, lost, _ = (network.ray_node(cpus) for cpus in (0, 1, 1))
    give_data(head)
    with (head.disk / "said").open("w") as said:
        command = f"exec hedgerow {BUILD} --rates 30,50 --address {head.address}:6379"
        driver = head.start(command, stdout=said, stderr=said)
    wait_until(lambda: list(head.disk.glob("bundle.work/rung-" + "?" * 16)) or driver.poll() is not None)
    saved = {path: path.stat().st_mtime_ns for path in head.disk.glob("bundle.work/*-" + "?" * 16 + "/*")}
    lost.kill()
    status, said = driver.wait(300), (head.disk / "said").read_text()
    assert status == 0 and "2 train each model" in said and "A worker was lost" in said, said
    assert saved == {path: path.stat().st_mtime_ns for path in saved}
    assert "Trial at 50%" in said and "pid=" not in said and labels_well(head)


@pytest.mark.cluster
def test_an_archive_gets_the_answers_of_one_process_though_a_node_is_lost(network, bundle):
    head, lost, _ = (network.ray_node(cpus) for cpus in (0, 1, 1))
    shutil.copytree(bundle, head.disk / "bundle")
    (head.disk / "archive/old").mkdir(parents=True)
    for seed, name in enumerate(["a.csv", "b.csv", "old/c.csv"]):
        write_csv(head.disk / "archive" / name, reviews(12_000, seed=seed))
    driver = head.start("exec hedgerow predict bundle archive --out there.csv --address auto")
    wait_until(lambda: lost.processes("ray::MapBatches") or driver.poll() is not None)
    assert driver.poll() is None
    lost.kill()
    assert driver.wait(300) == 0
    head.run("hedgerow predict bundle 'archive/**/*.csv' --out here.csv")
    here, there = (pandas.read_csv(head.disk / name) for name in ("here.csv", "there.csv"))
    assert len(there) == 36_000 and (there.prediction == there.label).mean() > 0.95
    pandas.testing.assert_frame_equal(here, there, atol=2e-6)


@pytest.mark.cluster
def test_a_node_that_the_workers_leave_idle_runs_trials_while_later_rungs_are_cut(network, give_data):
    head, _ = network.ray_node(cpus=2), network.ray_node(cpus=1)
    give_data(head)
    head.run(f"hedgerow {BUILD} --address auto")
    # The sweep itself has no use for the lowest rung of so easy a task.
    assert labels_well(head) and any(head.disk.glob("bundle.work/tune/trials/rate50-*"))


@pytest.mark.cluster
def test_the_swarm_spreads_over_the_nodes_and_gives_the_same_result(network, teacher):
    head, *_ = (network.ray_node(cpus=1) for _ in range(4))
    plan = Round(50, teacher.model.block_weights // 2, 0.2, SwarmConfig(), 0)
    choices, fitness = prepare_search(teacher.model, teacher.data, plan)
    (head.disk / "fitness").write_bytes(pickle.dumps((choices.starts.shape[1], fitness)))
    (head.disk / "swarm.py").write_text(SWARM)
    head.run("python swarm.py")
    here, there, nodes, (_, *later), fetched = pickle.loads((head.disk / "result").read_bytes())
    assert (here[0] == there[0]).all() and here[1] == there[1]
    assert len(set(nodes) - {None}) == 4
    # Each other node gets the 16 MB once in the whole search, from the head or from a node that has them.
    del fetched[head.address]
    assert len(fetched) == 3 and all(2**24 < count < 1.25 * 2**24 for count in fetched.values()), fetched
    assert max(later) < 2**20
    print(f"Bytes through the head for each iteration, with Ray's own: {sorted(later)[len(later) // 2]}")


@pytest.mark.cluster
def test_a_build_outlives_an_actor_a_node_and_its_driver(network, give_data):
    head, small, large = (network.ray_node(cpus) for cpus in (1, 1, 2))
    give_data(head)
    command, work = f"exec hedgerow {BUILD} --rates 30,50,65 --address auto", head.disk / "bundle.work"
    driver = head.start(command)

    def rungs():
        assert driver.poll() is None
        return len(list(work.glob("rung-" + "?" * 16)))

    wait_until(lambda: small.processes("SubpopulationHost."))[0].kill()
    wait_until(lambda: rungs() == 1)
    large.kill()
    wait_until(lambda: rungs() == 2, 300)
    driver.children()[0].kill()
    driver.wait(60)
    saved = {path: path.stat().st_mtime_ns for path in work.glob("*-" + "?" * 16 + "/*")}
    assert not (head.disk / "bundle").exists() and "Resuming" in head.run(command)
    assert labels_well(head) and saved == {path: path.stat().st_mtime_ns for path in saved}


def start_sshd(host, key):
    """Logins get this environment's libraries, and pip installs only the wheel, into the host's own disk."""
    site = host.home / "site"
    pip = {"PIP_TARGET": site, "PIP_NO_DEPS": 1, "PIP_NO_INDEX": 1, "PYTHONPATH": site}
    login = {**host.environment, **pip, "PATH": f"{site}/bin:{host.environment['PATH']}"}
    (host.disk / ".bashrc").write_text("".join(f"export {name}={value}\n" for name, value in login.items()))
    (host.disk / "sshd.conf").write_text(
        f"HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nPidFile none\n"
        f"ListenAddress {host.address}\nPasswordAuthentication no\n"
    )
    host.run("mount -t tmpfs none /run && mkdir /run/sshd && /usr/sbin/sshd -f sshd.conf")


@pytest.mark.cluster
@pytest.mark.skipif(os.geteuid() != 0, reason="sshd needs root")
def test_ray_up_then_ray_submit_and_ray_job_submit_build_bundles(network, give_data):
    laptop, head, *workers = (network.host() for _ in range(4))
    give_data(laptop)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", laptop.disk / "dist", ROOT],
        check=True,
    )
    laptop.run("mkdir .ssh && ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519")
    for host in network.hosts:  # SSH takes a home folder from here, and not from HOME
        host.run(f"sed '1s|:/root:|:{host.home}:|' /etc/passwd > passwd && mount --bind passwd /etc/passwd")
    for host in (head, *workers):
        start_sshd(host, laptop.disk / ".ssh/id_ed25519")
    config = shutil.copytree(ROOT / "cluster", laptop.disk / "cluster") / "local.yaml"
    filled = config.read_text().replace(": HEAD_IP", f": {head.address}").replace("SSH_USER", "root")
    config.write_text(filled.replace("WORKER_IPS", ", ".join(worker.address for worker in workers)))

    laptop.run("RAY_AUTH_MODE=token ray get-auth-token --generate && ray up -y cluster/local.yaml")
    wait_until(lambda: all(worker.processes("raylet") for worker in workers), 400)
    said = laptop.run(f"ray submit cluster/local.yaml cluster/job.py -- {BUILD} --rates 30")
    assert "Building on 3 nodes" in said and (workers[0].disk / "site/hedgerow").is_dir()
    laptop.run("ray rsync-down cluster/local.yaml '~/bundle/' bundle")
    assert labels_well(laptop)
    plain = "hedgerow build ~/data/reviews.csv --base ~/data/base --out ~/plain --plain"
    head.run(f"RAY_AUTH_MODE=token ray job submit --address http://127.0.0.1:8265 -- {plain}")
    assert labels_well(head, "plain")


@pytest.mark.cluster
def test_serve_runs_and_deploys_from_the_config_file(network, bundle):
    head, _ = network.ray_node(cpus=1, dashboard=True), network.ray_node(cpus=1)
    shutil.copytree(bundle, head.disk / "bundle")
    (shutil.copytree(bundle, head.disk / "other") / "settings.json").write_text('{"policy": "vote"}')
    first, second = (hedgerow.load(head.disk / name).bundle.name for name in ("bundle", "other"))
    config = yaml.safe_load((ROOT / "serve/config.yaml").read_text())

    def write(name):
        (head.disk / name).write_text(json.dumps(config))
        return name

    def settled():
        time.sleep(10)
        status = yaml.safe_load(head.run("serve status 2>/dev/null"))["applications"].get("hedgerow", {})
        return status.get("status") in ("RUNNING", "DEPLOY_FAILED") and status

    head.run(f"serve run --non-blocking --address auto {write('config.yaml')}")
    assert (status := wait_until(settled))["status"] == "RUNNING", status
    assert head.run(ASK).split() == [first, "bad"]
    assert second in head.run("hedgerow swap other --address auto")

    config["applications"][0]["deployments"][0]["num_replicas"] = 2
    head.run(f"serve deploy {write('config.yaml')}")
    assert wait_until(settled)["deployments"]["router"]["replica_states"] == {"RUNNING": 2}
    assert {head.run(ASK) for _ in range(6)} == {f"{second} bad\n"}
    metrics = head.run("""python -c 'import httpx; print(httpx.get("http://127.0.0.1:8000/metrics").text)'""")
    assert metrics.count("hedgerow_close_calls_total{router=") == 2

    head.run("serve shutdown -y")
    config["http_options"]["host"] = "0.0.0.0"
    head.run(f"serve deploy {write('open.yaml')}")
    assert "set HEDGEROW_API_KEY" in wait_until(settled)["message"]
