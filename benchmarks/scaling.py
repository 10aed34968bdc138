"""A default build on one core and on two nodes of one core each, and what that projects for more nodes.

Usage: python -m benchmarks.scaling TRAIN.csv FOLDER [one|two]

The nodes are network namespaces on this machine, each pinned to its own core. A finished run is kept in
FOLDER and is not repeated. ATEN_CPU_CAPABILITY is passed on to the nodes.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from huggingface_hub import snapshot_download

from hedgerow.cluster.training import MOST_WORKERS
from hedgerow.config import DEFAULT_BASE
from hedgerow.tune.sweep import FIRST_WAVE
from tests.hosts import Network

STAGE = re.compile(r"  (Dense model|\d+% cut|Trials|Packaging)[,:]")
LINKS = {"10 Gbit/s": 1.25e9, "1 Gbit/s": 1.25e8}  # bytes a second
PIPED = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


def timed(process, sent=lambda: 0):
    """Each stage's seconds, and the bytes that one node sent in it, from the build's own progress lines."""
    marks = [("Starting", time.monotonic(), sent())]
    for line in process.stdout:
        print(f"{time.monotonic() - marks[0][1]:5.0f} {line}", end="", file=sys.stderr)
        if (found := STAGE.match(line)) and found[1] != marks[-1][0]:
            marks.append((found[1], time.monotonic(), sent()))
    assert process.wait() == 0
    ends = [*marks[1:], ("", time.monotonic(), sent())]
    pairs = zip(marks, ends, strict=True)
    return {name: {"seconds": end[1] - at, "bytes": end[2] - before} for (name, at, before), end in pairs}


def one(build, folder):
    """The fastest path on one node: a private Ray, with no Ray Train."""
    command = ["taskset", "-c", "0", Path(sys.executable).with_name("hedgerow"), *build, folder / "one"]
    return timed(subprocess.Popen(command, **PIPED))


def two(build, folder):
    passed = {name: os.environ[name] for name in ("ATEN_CPU_CAPABILITY", "PYTHONPATH") if name in os.environ}
    with closing(Network(**passed)) as network:
        head, worker = (network.ray_node(1, core=core, store=2**31) for core in (0, 1))

        def sent():
            return int(Path(f"/proc/{worker.init.pid}/net/dev").read_text().split("eth0:")[1].split()[8])

        command = shlex.join(map(str, ["hedgerow", *build, folder / "two", "--address", "auto"]))
        return timed(head.start(f"exec taskset -c 0 {command}", **PIPED), sent)


def projected(alone, paired, nodes, link):
    """Amdahl's law for each stage, with its serial part from the two runs, and a ring's traffic on top."""
    total = 0
    for name, own in paired.items():
        used = min(nodes, FIRST_WAVE if name == "Trials" else MOST_WORKERS)
        shared = min(max(0, 2 * (alone[name]["seconds"] - own["seconds"])), alone[name]["seconds"])
        total += own["seconds"] - shared / 2 + shared / used + own["bytes"] * 2 * (used - 1) / used / link
    return total


def report(alone, paired):
    """Two builds can climb the ladder differently, so the stages that both ran get a row too."""

    def summed(run):
        return {key: sum(own[key] for own in run.values()) for key in ("seconds", "bytes")}

    rows = {"The whole build": (summed(alone), summed(paired))}
    alone, paired = ({name: run[name] for name in alone if name in paired} for run in (alone, paired))
    whole = summed(alone), summed(paired)
    rows = {name: (alone[name], paired[name]) for name in alone} | rows | {"The stages that both ran": whole}
    print("| stage | one core, s | two nodes, s | speed-up | sent by a node, GB |\n|---|---|---|---|---|")
    for name, (first, second) in rows.items():
        speedup, sent = first["seconds"] / second["seconds"], second["bytes"] / 1e9
        print(f"| {name} | {first['seconds']:.0f} | {second['seconds']:.0f} | {speedup:.2f} | {sent:.1f} |")
    serial = (alone["Starting"]["seconds"] + alone["Packaging"]["seconds"]) / whole[0]["seconds"]
    print(f"Serial stages: {serial:.0%}. With all that sharing costs (Karp and Flatt): {2 / speedup - 1:.0%}")
    for name, link in LINKS.items():
        gains = (
            f"{whole[0]['seconds'] / projected(alone, paired, n, link):.1f} on {n} nodes" for n in (4, 16)
        )
        print(f"Projected speed-up at {name}: {', '.join(gains)}")


def main(data, folder, only=None):
    (folder := Path(folder).resolve()).mkdir(exist_ok=True)
    base = snapshot_download(DEFAULT_BASE, allow_patterns=["*.json", "vocab.txt", "model.safetensors"])
    build, records = ["build", Path(data).resolve(), "--base", base, "--out"], []
    for run in (one, two):
        if not (record := folder / f"{run.__name__}.json").exists() and only in (None, run.__name__):
            record.write_text(json.dumps(run(build, folder)))
        records.append(record)
    if all(record.exists() for record in records):
        report(*(json.loads(record.read_text()) for record in records))


if __name__ == "__main__":
    main(*sys.argv[1:])
