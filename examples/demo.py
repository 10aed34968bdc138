"""Build a bundle from comments.csv, serve it, and try some plain and disguised texts on it.

The comments were model-written and model-labelled. There are enough for a demonstration,
and too few for a real filter.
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
    "the moderator is a xxmoronxx🤡",
    "Lovely photos, thank you for posting them. You absolute idiot. Have a great weekend, all!",
    "I am a Muslim woman",
]

BASE = "sentence-transformers/all-MiniLM-L6-v2"  # half the depth of the default base, and so half the wait

data = Path(__file__).with_name("comments.csv")
bundle = hedgerow.build(data, out="build/demo", base=BASE, flag="abusive", rates=[30])
show_table(summary_rows(bundle.manifest))
print(summary_note(bundle.manifest))

with serving(bundle) as url:
    reply = httpx.post(f"{url}/explain", json={"inputs": [[text] for text in TEXTS]}, trust_env=False)
    rows = [
        [text, one["labels"][0]["label"], f"{one['labels'][0]['score']:.2f}", "yes" * one["guaranteed"]]
        for text, one in zip(TEXTS, reply.raise_for_status().json(), strict=True)
    ]
    show_table([[f"sent to {url}", "verdict", "score", "padding cannot help"], *rows])
print(f"To serve it again: .venv/bin/hedgerow serve {bundle.path}")
