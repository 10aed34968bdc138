"""Bundles that releases wrote, each with what that release predicted. They are never rebuilt."""

import json
from pathlib import Path

import pytest

import hedgerow
from hedgerow.runtime.bundle import FORMAT

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_bundle_still_gives_its_verdicts_and_scores(number):
    wanted = json.loads((RELEASED / f"format-{number}.json").read_text())
    found = hedgerow.load(RELEASED / f"format-{number}").predict([row["text"] for row in wanted], seed=0)
    assert [(p.label, p.version) for p in found] == [(row["label"], row["version"]) for row in wanted]
    assert [p.scores["bad"] for p in found] == pytest.approx([row["bad"] for row in wanted], abs=0.02)
