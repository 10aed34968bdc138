"""The result files, and the places in the docs that show them."""

import json
import re
from pathlib import Path

from benchmarks.report.plots import PLOTS
from benchmarks.report.tables import markdown
from hedgerow.runtime.version import cores

ROOT = Path(__file__).parents[2]
RESULTS, DOCS = ROOT / "benchmarks" / "results", ROOT / "docs"
PAGES = [ROOT / "README.md", *DOCS.glob("*.md")]
SOURCES = {"same_words": "filters", "tricks": "headline"}  # the tables that share another's file
TABLE = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def result(options, figures):
    """As it reads once stored, with every key a string."""
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    whole = {"options": options, "cpu": cpu and cpu[1], "cores": cores(), "figures": figures}
    return json.loads(json.dumps(whole), parse_float=lambda number: float(f"{float(number):.5g}"))


def recorded():
    return {path.stem: json.loads(path.read_text())["figures"] for path in RESULTS.glob("*.json")}


def with_tables(page, results):
    return TABLE.sub(
        lambda found: f"{found[1]}{markdown(found[2], results[SOURCES.get(found[2], found[2])])}\n{found[3]}",
        page,
    )


def refresh():
    results = recorded()
    for page in PAGES:
        page.write_text(with_tables(page.read_text("utf-8"), results), "utf-8")
    for plot in PLOTS:
        plot(results).savefig(DOCS / "images" / f"{plot.__name__}.png", dpi=100)


def record(name, whole):
    (RESULTS / f"{name}.json").write_text(json.dumps(whole) + "\n")
    refresh()
