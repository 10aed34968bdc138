"""Bundles that releases wrote, each with what that release predicted. They are never rebuilt."""

import json
from pathlib import Path

import pytest

import hedgerow

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("pinned", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_released_bundle_still_gives_its_labels(pinned):
    wanted = json.loads(pinned.read_text())
    found = hedgerow.load(pinned.with_suffix("")).predict([row["text"] for row in wanted], seed=0)
    assert [p.label for p in found] == [row["label"] for row in wanted]
