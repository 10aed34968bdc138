"""Build a bundle from comments.csv, serve it, and try some plain and disguised texts on it.

The comments were model-written and model-labelled. There are enough for a demonstration,
and far too few for a real filter.
"""

from pathlib import Path

import httpx

import hedgerow
from hedgerow.cli.display import show_table
from hedgerow.pipeline.card import summary_note, summary_rows
from hedgerow.serve.running import serving

TEXTS = [
    "Thanks, that explanation cleared things up",
    "I think your numbers are wrong, can you check them?",
    "The 2nd edition costs $45 at example.com",
    "what a stupid loser you are",
    "what a $tup1d l0ser you are",
    "what a s t u p i d looooser you are",
    "be quiet, you wоrthlеss mor\u200bon",
    "get out, you p*thetic idoit",
]

bundle = hedgerow.build(
    Path(__file__).with_name("comments.csv"), out="build/demo", flag="abusive", rates=[30, 50, 65]
)
show_table(summary_rows(bundle.manifest))
print(summary_note(bundle.manifest))

with serving(bundle) as url:
    reply = httpx.post(f"{url}/predict", json={"inputs": [[text] for text in TEXTS]}, trust_env=False)
    rows = [
        [text, hedgerow.clean(text), best["label"], f"{best['score']:.2f}"]
        for text, (best, *_) in zip(TEXTS, reply.raise_for_status().json(), strict=True)
    ]
    show_table([[f"sent to {url}", "after UMPS", "verdict", "score"], *rows])
print(f"To serve it again: .venv/bin/hedgerow serve {bundle.path}")
