"""How long a small request takes beside the heaviest legal ones, and what becomes of those.

Usage: python -m benchmarks.fairness BUNDLE [CLIENTS]

For each kind of heavy request, every client sends one at once. Until they are all answered, a small
request and a health check are sent ten times a second.
"""

import asyncio
import json
import random
import string
import sys
import time
from collections import defaultdict

import aiohttp
import numpy as np

from benchmarks.traffic import HEDGEROW, server

RUSSIAN = "абвгдежзиклмнопрстуфхцчшыэюя"
ENGLISH = "the plot was thin but her acting and the music kept us in our seats until the end".split()


def heavy_bodies(rng):
    """By kind, a new body that is as large as the limits allow, unless its name gives a size."""

    def words(letters):
        return lambda: "".join(rng.choices(letters, k=rng.randint(3, 9))) + " "

    def body(count, length, piece):
        texts = [
            [("".join(piece() for _ in range(length // len(piece()) + 1)) * 2)[:length]] for _ in range(count)
        ]
        return json.dumps({"inputs": texts}, ensure_ascii=False).encode()

    return {
        "punctuation": body(99, 20_000, lambda: rng.choice("!?.,;:-()")),
        "Russian": body(52, 20_000, words(RUSSIAN)),
        "unknown words": body(99, 20_000, words(string.ascii_lowercase + "013$")),
        "emoji": body(24, 20_000, lambda: chr(rng.randint(0x1F600, 0x1F64F))),
        "2,048 texts": body(2048, 960, lambda: rng.choice(ENGLISH) + " "),
        "10 long texts": body(10, 20_000, lambda: rng.choice(ENGLISH) + " "),
        "empty lists": b'{"inputs": [' + b"[]," * 660_000 + b"[]]}",
    }


def summary(replies):
    """For each status, how many got it and their median and longest time."""
    seconds = defaultdict(list)
    for status, taken in replies:
        seconds[status].append(taken)
    return ", ".join(
        f"{len(own)} × {status} in {np.median(own):.2f} s (at most {max(own):.2f})"
        for status, own in seconds.items()
    )


async def measure(port, clients):
    """Print a line for each kind of heavy request."""
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client:

        async def ask(path, body=None):
            start = time.monotonic()
            async with client.request("POST" if body else "GET", path, data=body) as reply:
                await reply.read()
            return reply.status, time.monotonic() - start

        async def beside(work):
            small, health = [], []
            while not small or not work.done():
                body = json.dumps({"inputs": f"thanks, that was helpful {len(small)}"})
                small.append(asyncio.create_task(ask("/predict", body)))
                health.append(asyncio.create_task(ask("/health")))
                await asyncio.sleep(0.1)
            small, health = await asyncio.gather(*small), await asyncio.gather(*health)
            return f"  small: {summary(small)}\n  health: {summary(health)}"

        print(f"alone\n{await beside(asyncio.create_task(asyncio.sleep(3)))}")
        rng = random.Random(0)
        own = [heavy_bodies(rng) for _ in range(clients)]
        for kind in own[0]:
            heavy = asyncio.gather(*(ask("/predict", bodies[kind]) for bodies in own))
            others = await beside(heavy)
            print(f"{kind}: {summary(heavy.result())}\n{others}", flush=True)


def main(bundle, clients=4):
    """Serve the bundle and measure it."""
    with server(HEDGEROW, "serve", bundle, "--port") as (_, port):
        asyncio.run(measure(port, int(clients)))


if __name__ == "__main__":
    main(*sys.argv[1:])
