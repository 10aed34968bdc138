"""A server under steady load while a replica is killed and the bundle swapped, and then under too much.

Usage: python -m benchmarks.load BUNDLE OTHER_BUNDLE TEXTS.csv [MINUTES]

Requests are sent on a clock, whether or not earlier ones have been answered.
"""

import asyncio
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import islice

import aiohttp
import numpy as np
import psutil

from benchmarks.traffic import HEDGEROW, family, fresh_texts, server

TEXTS_A_REQUEST = 32


def gigabytes(process):
    """The memory that a server's processes hold together."""
    total = 0
    for member in family(process):
        with suppress(psutil.Error):
            total += member.memory_full_info().pss
    return round(total / 1e9, 2)


def report(title, replies):
    """Print the replies' statuses and latencies."""
    statuses = Counter(status for status, _, _ in replies)
    print(f"{title}: {dict(statuses)}, by bundle {dict(Counter(bundle for _, _, bundle in replies))}")
    for status in statuses:
        middle, p99 = np.quantile([seconds for own, seconds, _ in replies if own == status], [0.5, 0.99])
        print(f"  {status}: median {middle:.2f} s, p99 {p99:.2f} s", flush=True)


async def test(process, port, other, texts, seconds):
    """Find the server's capacity, and then load it at 80% and at 500% of that."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:

        async def ask():
            body, start = {"inputs": [[text] for text in islice(texts, TEXTS_A_REQUEST)]}, time.monotonic()
            try:
                async with client.post(f"http://127.0.0.1:{port}/predict", json=body) as reply:
                    await reply.read()
                    return reply.status, time.monotonic() - start, reply.headers["x-hedgerow-bundle"]
            except aiohttp.ClientError as error:
                return type(error).__name__, time.monotonic() - start, None

        async def at_rate(rate, duration):
            start, calls = time.monotonic(), []
            for n in range(int(rate * duration)):
                await asyncio.sleep(start + n / rate - time.monotonic())
                calls.append(asyncio.create_task(ask()))
            return await asyncio.gather(*calls)

        async def in_turn():
            for _ in range(40):
                await ask()

        async def upsets():
            await asyncio.sleep(seconds / 4)
            next(
                member for member in family(process) if "hedgerow:versions" in " ".join(member.cmdline())
            ).kill()
            await asyncio.sleep(seconds / 4)
            swap = await asyncio.create_subprocess_exec(HEDGEROW, "swap", other, "--port", str(port))
            assert await swap.wait() == 0

        async def memory():
            return [
                await asyncio.sleep(seconds / 10) or await asyncio.to_thread(gigabytes, process)
                for _ in range(10)
            ]

        start = time.monotonic()
        await asyncio.gather(*(in_turn() for _ in range(8)))
        capacity = 320 / (time.monotonic() - start)
        print(f"Capacity, from 8 connections: {capacity * TEXTS_A_REQUEST:,.0f} texts/s", flush=True)
        replies, _, used = await asyncio.gather(at_rate(0.8 * capacity, seconds), upsets(), memory())
        report("At 80%", replies)
        print(f"  GB, at each tenth of the time: {used}")
        report("At 500%", await at_rate(5 * capacity, 30))


def main(bundle, other, data, minutes=10):
    """Serve the bundle and test it."""
    with server(HEDGEROW, "serve", bundle, "--port") as (process, port):
        asyncio.run(test(process, port, other, fresh_texts(data), 60 * float(minutes)))


if __name__ == "__main__":
    main(*sys.argv[1:])
