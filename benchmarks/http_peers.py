"""`hedgerow serve` beside the int8 peer behind FastAPI and behind Ray Serve.

Usage: python -m benchmarks.http_peers BUNDLE TEXTS.csv [SECONDS]  (needs wrk, and peers.py run first)

They take turns, and the others are suspended meanwhile. wrk shares the server's cores.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import hedgerow
from benchmarks.stock import peer_file
from benchmarks.traffic import HEDGEROW, family, fresh_texts, server
from hedgerow.runtime.benchmark import spread, with_spread

ROUNDS, LOADS = 3, {32: 8, 1: 64}  # texts a request, and connections
SCRIPT = """
bodies, sent = {}, 0
for body in io.lines("bodies") do table.insert(bodies, body) end
wrk.headers["Content-Type"] = "application/json"
request = function()  -- only the server that does nothing gets through them all
  sent = sent + 1
  return wrk.format("POST", "/predict", nil, bodies[sent % #bodies + 1])
end
done = function(summary, latency)
  local failed = summary.errors.status + summary.errors.timeout + summary.errors.read
  print("RESULT", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
"""


def drive(port, texts, size, seconds):
    """Texts a second, and the 99th percentile of latency in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        groups = (list(islice(texts, size)) for _ in range(20_000 * seconds // size))
        bodies = (json.dumps({"inputs": own[0] if size == 1 else [[text] for text in own]}) for own in groups)
        Path(folder, "bodies").write_text("\n".join(bodies))
        Path(folder, "script").write_text(SCRIPT)
        options = f"-t1 -c{LOADS[size]} -d{seconds}s --timeout 60s -s script".split()
        said = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{port}"], cwd=folder, text=True)
    rate, p99, failed = map(float, re.search("RESULT(.*)", said)[1].split())
    assert not failed, said
    return size * rate, p99


def settle(process):
    """Wait for the requests that wrk left behind, so that they are not charged to the next turn."""
    for _ in range(50):
        before = sum(sum(member.cpu_times()[:2]) for member in family(process))
        time.sleep(0.2)
        if sum(sum(member.cpu_times()[:2]) for member in family(process)) - before < 0.1:
            return


def main(bundle, data, seconds=5):
    peers, texts = [sys.executable, "-m", "benchmarks.http_servers"], fresh_texts(data)
    commands = {
        "hedgerow": [HEDGEROW, "serve", bundle, "--port"],
        "int8 behind FastAPI": [*peers, "fastapi", bundle],
        "int8 behind Ray Serve": [*peers, "serve", bundle],
        "Ray Serve doing nothing": [*peers, "nothing", bundle],
    }
    classifier, in_process, results = hedgerow.load(bundle).loaded(), [], defaultdict(list)
    peer_file(classifier.bundle, "int8.onnx")  # the servers' own errors are not shown
    classifier.predict(islice(texts, 200))
    with ExitStack() as stack:
        running = {}
        for name, command in commands.items():
            process, port = running[name] = stack.enter_context(server(*command))
            drive(port, texts, 32, 1)
            settle(process)
            for member in family(process):
                member.suspend()
        for _ in range(ROUNDS):
            for name, (process, port) in running.items():
                for member in family(process):
                    member.resume()
                for size in LOADS:
                    settle(process)
                    results[name, size].append(drive(port, texts, size, int(seconds)))
                for member in family(process):
                    member.suspend()
            some, start = list(islice(texts, int(results["hedgerow", 32][-1][0]) * 2)), time.perf_counter()
            in_process.append(len(classifier.predict(some)) / (time.perf_counter() - start))
    print("| | texts/s, 32 a request | texts/s, single | p99 ms, single |\n|---|---|---|---|")
    for name in commands:
        (many, _), (single, p99) = (zip(*results[name, size], strict=True) for size in LOADS)
        print(f"| {name} | {' | '.join(with_spread(spread(own)) for own in (many, single, p99))} |")
    print(f"| hedgerow in process | {with_spread(spread(in_process))} | | |")


if __name__ == "__main__":
    main(*sys.argv[1:])
