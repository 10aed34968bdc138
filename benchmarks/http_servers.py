"""The HTTP peers. Usage: python -m benchmarks.http_servers fastapi|serve|nothing BUNDLE PORT

`fastapi` and `serve` run the int8 model that peers.py left in the work folder, with one stream a core.
`nothing` is a Ray Serve endpoint with default settings that does no work.
"""

import signal
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from ray import serve

from benchmarks.stock import in_onnx_runtime, peer, peer_file
from hedgerow.cluster.session import session
from hedgerow.runtime.bundle import open_bundle
from hedgerow.runtime.version import cores


def answerer(path):
    bundle = open_bundle(path)
    logits = peer(bundle.tokenizer(), in_onnx_runtime(peer_file(bundle, "int8.onnx"), 1), cores(), 256)

    def answer(body):
        texts = [body["inputs"]] if isinstance(body["inputs"], str) else [one for [one] in body["inputs"]]
        return [
            [{"label": label, "score": score} for label, score in zip(bundle.labels, row, strict=True)]
            for row in bundle.rule.scores(logits(texts)).tolist()
        ]

    return answer


class Plain:
    def __init__(self, path):
        self.answer = answerer(path)

    async def __call__(self, request):
        return self.answer(await request.json())


async def nothing(_request):
    return []


def main(kind, bundle, port):
    if kind == "fastapi":
        application, answer = FastAPI(), answerer(bundle)

        @application.post("/predict")
        def predict(body: dict):
            return answer(body)

        return uvicorn.run(application, port=int(port), log_level="error")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with session(environment={"PYTHONPATH": ":".join([str(Path(__file__).parents[1]), *sys.path])}):
        serve.start(http_options={"host": "127.0.0.1", "port": int(port)})
        plain = serve.deployment(Plain, num_replicas=cores()).bind(Path(bundle).resolve())
        serve.run(plain if kind == "serve" else serve.deployment(nothing).bind())
        signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
