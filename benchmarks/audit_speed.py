"""The audit beside OpenAttack's own loop: the same attacker class, target and examples.

Usage: python -m benchmarks.audit_speed PLAIN_BUNDLE TEST.csv [ATTACK] [EXAMPLES]

A plain bundle makes the work alike, since it has no adaptive attackers. OpenAttack's loop runs as it
does by default, in one process, on the bundle as `hedgerow.load` gives it. The audit is timed with and
without starting Ray and its workers, which that loop, already imported here, does not have to do.
"""

import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import pyarrow.parquet

import hedgerow
from hedgerow.attacks.adapter import FILTER, Substitute, Words, attackers
from hedgerow.attacks.victim import PROBE

OpenAttack = import_module("OpenAttack")  # after the adapter, which mends its import
PARTS = {"tokenizer": Words(), "filter_words": FILTER}
ATTACKERS = {
    "pwws": lambda: attackers.PWWSAttacker(substitute=Substitute(False), token_unk=PROBE, **PARTS),
    "textbugger": lambda: attackers.TextBuggerAttacker(substitute=Substitute(True), **PARTS),
}


class Victim(OpenAttack.Classifier):
    """A bundle, as OpenAttack's loop asks it."""

    def __init__(self, bundle):
        self.classifier = hedgerow.load(bundle).loaded()

    def get_prob(self, texts):
        """Each text's scores."""
        return self.classifier.verdicts(texts).scores

    def get_pred(self, texts):
        """Each text's label."""
        return self.classifier.verdicts(texts).holds.argmax(1)


def timed_audit(bundle, test, attack, examples):
    """The seconds that an audit takes, and its attempts."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        hedgerow.audit(bundle, test, out := Path(folder, "audit"), attacks=attack, examples=examples)
        return time.perf_counter() - start, pyarrow.parquet.read_table(out / "attempts.parquet").to_pylist()


def main(bundle, test, attack="textbugger", examples=200):
    """Print both times, and their ratio."""
    ours, attempts = timed_audit(bundle, test, attack, int(examples))
    starting, _ = timed_audit(bundle, test, attack, 2)
    # OpenAttack would also attack texts that are misread already. It is spared those, as the audit is.
    dataset = [{"x": a["original"]} for a in attempts if a["attacker"] == "standard"]
    loop = OpenAttack.AttackEval(ATTACKERS[attack](), Victim(bundle), tokenizer=Words())
    start = time.perf_counter()
    loop.eval(dataset)
    theirs = time.perf_counter() - start
    print(f"{attack}, {len(dataset)} attacked examples: OpenAttack {theirs:.1f} s, audit {ours:.1f} s")
    print(
        f"{theirs / ours:.2f} times as fast, or {theirs / (ours - starting):.2f} after "
        f"{starting:.1f} s of starting"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
