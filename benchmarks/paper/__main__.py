"""Rerun one of the paper's comparisons and print its table. A rerun resumes."""

import argparse
import inspect
import json
import os
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

from benchmarks.paper.study import Study
from benchmarks.report.pages import record, result
from benchmarks.report.tables import markdown
from hedgerow import UserError
from hedgerow.cluster.session import ENVIRONMENT

COMPARISONS = {
    "defences": "Tables 6 and 8: other defences",
    "attacks": "Table 7: every attack, before and after",
    "functions": "Table 9: swarms on the 23 classic functions",
    "curves": "Figure 12: swarms and gradient methods on a small network",
    "cuts": "Algorithm 3: what the swarm earns on a real cut",
    "compression": "Table 10: other ways to compress GPT-2",
    "medium": "Table 11: the speed of GPT-2 medium",
    "rates": "Figure 13: speed and accuracy against rate and batch size",
    "coherence": "Figure 11: gradient coherence",
    "ablation": "Table 12: what each part adds",
}


def measure_of(name):
    return import_module(f"benchmarks.paper.{name}").measure


def parser():
    """A comparison's options are the keyword arguments of its `measure`."""
    whole = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    commands = whole.add_subparsers(dest="name", required=True)
    for name, title in COMPARISONS.items():
        measure = measure_of(name)
        own = commands.add_parser(name, help=title, description=f"{title}. {measure.__doc__ or ''}")
        own.add_argument("--data", type=Path, default="data", help="holds mr/train.csv and so on: ./data")
        own.add_argument("--work", type=Path, default="paper.work", help="keeps bundles: ./paper.work")
        own.add_argument("--record", action="store_true", help="replace the committed result and its docs")
        for key, option in list(inspect.signature(measure).parameters.items())[1:]:
            own.add_argument(
                f"--{key}", type=type(option.default), default=option.default, help="%(default)s"
            )
    return whole


def main(arguments=None):
    options = vars(parser().parse_args(arguments))
    name, data, work, keep = (options.pop(key) for key in ("name", "data", "work", "record"))
    with redirect_stdout(sys.stderr):  # Ray prints its own news
        whole = result(options, measure_of(name)(Study(data, work), **options))
    (work / f"{name}.json").write_text(json.dumps(whole) + "\n")
    print(markdown(name, whole["figures"]))
    if keep:
        record(name, whole)


if __name__ == "__main__":
    os.environ.update(ENVIRONMENT)  # what keeps a build's memory down does so for the baselines too
    try:
        main()
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
