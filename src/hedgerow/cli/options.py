"""The commands and their options. Nothing heavy is imported here."""

import argparse
from pathlib import Path
from typing import NoReturn

from hedgerow.config import API_KEY, DEFAULT_BASE, LADDER, SPARSITY, AuditConfig, CompressionConfig
from hedgerow.errors import UserError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see {self.prog} --help).")


def percentages(text: str) -> list[int]:
    """Such as `30,50%`."""
    return [int(part.strip().removesuffix("%")) for part in text.split(",")]


def numbers(text: str) -> list[float]:
    """Such as `5e-5,1e-4`."""
    return list(map(float, text.split(",")))


def share(text: str) -> float:
    """Such as `0.02` or `2%`."""
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def command_line() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = _Parser(
        prog="hedgerow", description="Build, serve and audit text classifiers that are hard to evade."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *positionals: str) -> argparse.ArgumentParser:
        helps = {
            "bundle": "a folder that `hedgerow build` wrote, or a hub repository that holds one",
            "data": "labelled texts: CSV, TSV, JSON Lines, Parquet or xlsx",
            "file": "a table of texts, or - for one text a line on standard input",
            "target": "a bundle, the URL of a /predict endpoint, or a Hugging Face classifier",
        }
        own = commands.add_parser(name, help=purpose, description=purpose)
        for positional in positionals:
            own.add_argument(positional, metavar=positional.upper(), help=helps[positional])
        if {"data", "file"} & set(positionals):
            own.add_argument("--text-column", metavar="C", help="found by itself when only one makes sense")
            own.add_argument(
                "--encoding",
                metavar="NAME",
                help="of a text file, such as cp1251 (default: UTF-8, UTF-16 or Windows-1252)",
            )
            own.add_argument("--json", action="store_true", help="write JSON")
        if "data" in positionals:
            own.add_argument(
                "--label-column", metavar="C", help="likewise; a,b,c where each label is a column"
            )
        if "file" in positionals:
            folder = ", or a folder for many" * (name == "predict")
            own.add_argument(
                "--out",
                type=Path,
                metavar="PATH",
                help=f"a .csv, .jsonl or .parquet file{folder} (default: CSV on stdout)",
            )
        if name in ("build", "predict", "evaluate", "audit"):
            own.add_argument("--seed", type=int, default=0, metavar="N")
        if name in ("build", "evaluate", "audit"):
            whose = "--teacher's" if name == "build" else "target's"
            own.add_argument(
                "--map",
                dest="label_map",
                default="",
                metavar="OLD=NEW,...",
                help=f"the {whose} name for each of the file's labels",
            )
            own.add_argument(
                "--flag",
                default="",
                metavar="LABELS",
                help="the labels that evaders try to avoid, such as spam",
            )
        if name in ("build", "audit", "serve"):
            own.add_argument(
                "--address", metavar="RAY", help="a Ray cluster to join (default: a private one)"
            )
        return own

    build = command("build", "train, compress and export a classifier", "data")
    build.add_argument("--out", required=True, metavar="BUNDLE", help="the folder to write")
    build.add_argument(
        "--base", default=DEFAULT_BASE, metavar="MODEL", help="a hub name or a folder (default: %(default)s)"
    )
    build.add_argument(
        "--teacher",
        metavar="TARGET",
        help="learn from this classifier, so that DATA needs no labels: a hub name, a folder or a URL",
    )
    build.add_argument(
        "--rates",
        type=percentages,
        metavar="30,50,65",
        help="percentages to cut (default: as many as --max-drop allows)",
    )
    build.add_argument(
        "--max-drop",
        type=float,
        default=CompressionConfig.max_drop,
        metavar="POINTS",
        help="macro F1 that cutting may cost (default: %(default)g)",
    )
    build.add_argument(
        "--no-groups",
        dest="groups",
        action="store_false",
        help="with --flag, do not teach that a sentence which only names a group or a person is harmless",
    )
    build.add_argument(
        "--sweep-rates",
        type=percentages,
        metavar="A,B",
        help=f"percentages to cut that the sweep chooses among (default: {','.join(map(str, LADDER))})",
    )
    build.add_argument(
        "--sweep-sparsities",
        type=percentages,
        metavar="A,B",
        help=f"percentages of the remaining weights to zero, each tried at each rate (default: {SPARSITY})",
    )
    build.add_argument(
        "--sweep-learning-rates",
        type=numbers,
        metavar="A,B",
        help="the trials' learning rates, likewise (default: 0.02 over the base's hidden size)",
    )
    build.add_argument("--validation", metavar="FILE", help="your own validation split")
    build.add_argument("--minutes", type=float, metavar="N", help="train less, to finish in this time")
    build.add_argument("--plain", action="store_true", help="only fine-tune, with no defence, for comparison")
    build.add_argument(
        "--hot-fix",
        action="store_true",
        help="keep a fine-tuned --base or the --teacher frozen, and only add the defences",
    )
    build.add_argument(
        "--from",
        dest="from_bundle",
        metavar="BUNDLE",
        help="teach this bundle the rows of DATA, replaying its old ones",
    )

    predict = command("predict", "label each text of a file, a folder or a quoted glob", "bundle", "file")
    predict.add_argument(
        "--address",
        metavar="RAY",
        help="share the work out on this Ray cluster (default: this process alone)",
    )
    predict.add_argument("--explain", action="store_true", help="add the spans that decided each text")

    evaluate = command(
        "evaluate", "how well a classifier labels a file, and its thresholds", "target", "data"
    )
    evaluate.add_argument("--by", metavar="COLUMN", help="give recall and false positives for each group")
    evaluate.add_argument("--compare", metavar="OTHER", help="a second target, to see beside the first")
    evaluate.add_argument("--mistakes", metavar="FILE", help="write the confident disagreements here")
    evaluate.add_argument("--html", metavar="FILE", help="write a page with the curves and the tables")
    for option, purpose in (
        ("--false-positive-rate", "the aim of each threshold (default: 0.01)"),
        ("--precision", "or else, the share of the texts picked out that must deserve it"),
        ("--share", "or else, the share of all texts that may be picked out"),
        ("--base-rate", "the share of your own traffic that is flagged (default: the file's)"),
    ):
        evaluate.add_argument(option, type=share, metavar="R", help=purpose)
    evaluate.add_argument(
        "--set-threshold", default="", metavar="LABELS", help="store the threshold of these in the bundle"
    )
    evaluate.add_argument(
        "--set-review", action="store_true", help="store the threshold from which a text goes to a person"
    )

    audit = command("audit", "attack a classifier and report how easily it is evaded", "target", "data")
    audit.add_argument("--out", required=True, metavar="DIR", help="the folder for the report")
    audit.add_argument("--compare", metavar="OTHER", help="a second target for the same report")
    audit.add_argument(
        "--attacks",
        default=",".join(AuditConfig.attacks),
        metavar="A,B",
        help="those of the accuracy table, or all, or none (default: %(default)s)",
    )
    audit.add_argument(
        "--examples", type=int, default=AuditConfig.examples, metavar="N", help="default: %(default)s"
    )
    audit.add_argument(
        "--budget",
        type=float,
        default=AuditConfig.budget,
        metavar="SHARE",
        help="of the words that may change (default: %(default)s)",
    )
    audit.add_argument(
        "--queries",
        type=int,
        default=AuditConfig.queries,
        metavar="N",
        help="texts that one search may try (default: %(default)s)",
    )
    audit.add_argument(
        "--fail-under",
        type=float,
        metavar="X",
        help="exit with 1 if the worst-case recall, averaged over classes, is lower",
    )

    serve = command("serve", "answer over HTTP", "bundle")
    serve.add_argument("--host", default="127.0.0.1", metavar="H", help="default: %(default)s")
    serve.add_argument("--port", type=int, default=8000, metavar="P", help="default: %(default)s")
    serve.add_argument(
        "--no-key", action="store_true", help=f"allow listening beyond loopback with no {API_KEY}"
    )
    serve.add_argument("--labels-only", action="store_true", help="give no scores, which guide most attacks")

    swap = command("swap", "change the bundle of a running server, with no failed request")
    swap.add_argument("bundle", nargs="?", metavar="BUNDLE", help="the bundle to serve from now on")
    swap.add_argument("--back", action="store_true", help="return to the bundle served before")
    swap.add_argument("--port", type=int, metavar="P", help="the server's, if you run several")
    swap.add_argument("--address", metavar="RAY", help="the cluster, for a server that Serve's tools started")

    command("bench", "speed on this machine, beside the dense model", "bundle", "data")

    clean = command("clean", "show what UMPS makes of each text", "file")
    clean.add_argument("--bundle", help="use this bundle's vocabulary and settings")
    return parser
