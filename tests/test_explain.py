"""The spans that decided a text, in Python, on the command line and over HTTP."""

import json
import shutil

import pytest
from conftest import BAD, FILLER, GOOD, RELEASED, run
from hypothesis import given, settings
from hypothesis import strategies as st
from local_server import local_server

import hedgerow

PADDED = "🙂 a lovely\tfilm &amp; the  4wful end. " + "a superb story " * 30 + "qzterriblevk"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def classifier(bundle):
    return hedgerow.load(bundle)


def test_spans_are_of_the_original_text_and_say_how_each_was_read(classifier):
    flagged, harmless, empty = classifier.explain([PADDED, "a lovely film", ""])
    assert flagged.label == "bad" and flagged.scores == classifier.predict([PADDED])[0].scores
    assert all(PADDED[span.start : span.end] == span.text and len(span.text) < 30 for span in flagged.spans)
    first, last = flagged.spans
    assert "4wful" in first.text and "awful" in first.read_as.split() and first.label == "bad"
    assert last.text.endswith("qzterriblevk") and last.read_as.split()[-1] == "terrible"
    assert harmless.spans == empty.spans == []


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(BAD + GOOD + FILLER) | st.text(max_size=6), max_size=25).map(" ".join))
def test_each_span_of_a_guaranteed_text_is_flagged_on_its_own(classifier, text):
    [explanation] = classifier.explain([text])
    assert bool(explanation.spans) == (explanation.label == "bad")
    if explanation.guaranteed:
        assert {one.label for one in classifier.predict([span.text for span in explanation.spans])} == {"bad"}


def test_without_a_screen_the_spans_are_the_words_that_the_verdict_misses_most():
    texts = [
        "the film was t3rrible today",
        "the story and the music " * 6 + "awful stupid " + "the cast today " * 3,
    ]
    short, long = hedgerow.load(RELEASED / "format-1-default").explain(texts)
    assert [(span.text, span.read_as) for span in short.spans] == [("t3rrible", "terrible")]
    assert any("awful" in span.text and len(span.text) < 25 for span in long.spans) and long.label == "bad"


@pytest.mark.anyio
async def test_every_interface_gives_the_same_spans_and_action(classifier, bundle, tmp_path):
    own = shutil.copytree(bundle, tmp_path / "bundle")
    (own / "settings.json").write_text('{"review": 1e-9}')
    texts = [PADDED, "a lovely film"]
    wanted = [list(map(vars, one.spans)) for one in classifier.explain(texts)]
    rows = list(
        map(
            json.loads,
            run("predict", own, "-", "--explain", "--json", stdin="\n".join(texts)).stdout.splitlines(),
        )
    )
    async with local_server(own) as (client, _):
        replies = (await client.post("/explain", json={"inputs": [[text] for text in texts]})).json()
        cut = {
            "inputs": (long := "film " * 5000 + "awful stupid"),
            "truncate": True,
            "truncation_direction": "Left",
        }
        [end] = (await client.post("/explain", json=cut)).json()
        assert (await client.post("/predict", json={"inputs": texts[1]})).json()[0]["action"] == "review"
        assert (await client.get("/info")).json()["review_threshold"] == 1e-9
    for answers in (rows, replies):
        assert [one["spans"] for one in answers] == wanted
        assert [one["action"] for one in answers] == ["remove", "review"]
    assert end["spans"] and all(long[span["start"] : span["end"]] == span["text"] for span in end["spans"])
    async with local_server(own, labels_only=True) as (client, _):
        [withheld] = (await client.post("/explain", json={"inputs": PADDED})).json()
        assert "spans" not in withheld and withheld["action"] == "remove"
        assert "hedgerow_score_bucket" not in (await client.get("/metrics")).text
