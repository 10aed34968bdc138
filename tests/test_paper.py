"""Each comparison, through its command, on tiny models."""

import json
import shutil

import pytest

from benchmarks.paper.__main__ import COMPARISONS, main
from benchmarks.report.pages import DOCS, PAGES, TABLE, recorded, with_tables
from benchmarks.report.plots import PLOTS
from hedgerow.cluster.session import session


@pytest.fixture(scope="module")
def compare(tmp_path_factory, base, data, unseen, bundle):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "mr").mkdir()
    shutil.copy(data, folder / "mr" / "train.csv")
    shutil.copy(unseen, folder / "mr" / "test.csv")
    (folder / f"{base.name}-mr").symlink_to(bundle)

    def figures(name, *options):
        main([name, "--data", str(folder), "--work", str(folder), *map(str, options)])
        return json.loads((folder / f"{name}.json").read_text())["figures"]

    return figures


def test_the_docs_show_what_the_result_files_hold():
    results, pages = recorded(), [page.read_text("utf-8") for page in PAGES]
    assert {name for page in pages for _, name, _ in TABLE.findall(page)} == {
        *COMPARISONS,
        "peers",
        "filters",
        "same_words",
        "headline",
        "tricks",
    }
    assert [with_tables(page, results) for page in pages] == pages
    assert all(plot(results).axes and (DOCS / "images" / f"{plot.__name__}.png").exists() for plot in PLOTS)


def test_functions_ranks_seven_swarms_and_prints_the_papers_ranks_beside_them(compare, capsys):
    figures = compare("functions", "--runs", 1, "--iterations", 15)
    assert sum(figures["shifted"]["ranks"].values()) == pytest.approx(28, abs=0.01)
    assert figures["plain"]["errors"]["ExPSO, default"]["sphere"] > 1, "no particle starts on the optimum"
    assert "| ExPSO, as printed | 4.44 |" in capsys.readouterr().out


def test_curves_fall(compare, base):
    figures = compare(
        "curves", "--base", base, "--datasets", "mr", "--texts", 128, "--epochs", 20, "--seeds", 1
    )
    assert len(figures["mr"]) == 12 and all(len(own["losses"]) == 20 for own in figures["mr"].values())
    for name in ("ExPSO, default", "plain PSO", "Adam", "Adan"):
        assert figures["mr"][name]["losses"][-1] < 0.95 * figures["mr"][name]["losses"][0]


def test_rates_climbs_the_bundles_own_ladder(compare, base):
    ladder = compare("rates", "--base", base, "--datasets", "mr")["mr"]
    assert list(ladder)[:3] == ["0", "50", "65"] and ladder["50"]["accuracy"] > 0.9


def test_cuts_compares_six_ways(compare, base):
    figures = compare("cuts", "--base", base, "--rates", 75, "--seeds", 1)
    assert len(figures) == 6 and all(run["loss"] > 0 < run["sublayers"] for [run] in figures.values())


def test_medium_cuts_and_generates(compare, gpt2):
    figures = compare("medium", "--base", gpt2, "--rates", "30,65", "--tokens", 3)
    assert figures["0"]["parameters"] > figures["30"]["parameters"] > figures["65"]["parameters"]


@pytest.mark.paper
def test_coherence_is_a_cosine(compare, base):
    figures = compare("coherence", "--base", base, "--datasets", "mr", "--texts", 30)["mr"]
    assert len(figures) == 4 and all(-1 <= own[0] < own[-1] <= 1 for own in figures.values())


@pytest.mark.paper
def test_every_defence_is_audited_without_errors(compare, base):
    with session():
        figures = compare("defences", "--base", base, "--examples", 8, "--shared", 0.5)["mr"]
    assert len(figures) == 8 and all(own["weighted_f1"] > 0.85 for own in figures.values())
    assert not any(row["errors"] for own in figures.values() for row in own["attacks"].values())


@pytest.mark.paper
def test_a_default_build_withstands_typos_better_than_a_plain_one(compare, base):
    options = "--base", base, "--datasets", "mr", "--examples", 40, "--attacks", "deepwordbug"
    before, after = (own["attacks"]["deepwordbug"] for own in compare("attacks", *options)["mr"].values())
    assert after["standard"] > before["standard"]


@pytest.mark.paper
def test_the_ablation_builds_every_row(compare, base):
    figures = compare("ablation", "--base", base, "--examples", 8)
    assert len(figures) == 5 and all(own["clean"] > 0.7 for own in figures.values())


@pytest.mark.paper
def test_every_compression_gets_both_figures(compare, gpt2):
    figures = compare("compression", "--base", gpt2, "--rate", 30, "--steps", 9)["mr"]
    assert set(figures["accuracy"]) == set(figures["perplexity"]) and len(figures["accuracy"]) == 8
    assert figures["accuracy"]["dense"] > 0.9 and all(1 < own < 200 for own in figures["perplexity"].values())
