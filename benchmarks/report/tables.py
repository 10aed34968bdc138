"""Each comparison's figures as rows of text. The first row is the header."""

from operator import itemgetter

import numpy as np

from benchmarks.report import published
from benchmarks.report.published import on
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.harmless import KINDS
from hedgerow.attacks.wording import percent
from hedgerow.runtime.benchmark import with_spread

INT8, LINEAR = "ONNX Runtime int8", "linear, on character n-grams"


def _shown(value, form=".2f"):
    return "" if value is None else format(value, form)


def _pair(figures):
    return " / ".join(_shown(figures[key]) or "no score" for key in ("standard", "worst_case"))


def mean_of(audit, names=None):
    rows = [row for name, row in audit["attacks"].items() if names is None or name in names]
    return {key: float(np.mean([row[key] or 0 for row in rows])) for key in ("standard", "worst_case")}


def _titles(audit):
    return [ATTACKS[name].title for name in audit["attacks"]]


def defences(figures):
    for dataset, own in figures.items():
        yield [
            dataset.upper(),
            "F1, paper",
            "F1",
            *_titles(own["hedgerow"]),
            "mean",
            "mean, paper",
            "all four",
        ]
        for name, row in sorted(own.items(), key=lambda item: mean_of(item[1])["worst_case"]):
            attacked = on(dataset, published.TABLE_8, name)
            yield [
                name,
                _shown(on(dataset, published.TABLE_6, name)),
                f"{row['weighted_f1']:.3f}",
                *map(_pair, [*row["attacks"].values(), mean_of(row)]),
                _shown(attacked and np.mean(attacked)),
                _pair(row["together"]),
            ]


def attacks(figures):
    def row(title, names):
        cells = [title]
        for dataset, own in figures.items():
            paper = [pair for name in names if (pair := on(dataset, published.TABLE_7, name))]
            before, after = (mean_of(own[when], names) for when in ("before", "after"))
            cells += ["{:.2f} → {:.2f}".format(*np.mean(paper, 0)) if paper else ""]
            cells += [f"{before['standard']:.2f} → {_pair(after)}"]
        return cells

    ran = list(next(iter(figures.values()))["after"]["attacks"])
    theirs = [name for name in ran if name in published.TABLE_7]
    yield ["attack", *(f"{dataset.upper()}{whose}" for dataset in figures for whose in (", paper", ""))]
    pairs = [(own["before"], own["after"]) for own in figures.values()]
    clean = (f"{before['clean']:.2f} → {after['clean']:.2f}" for before, after in pairs)
    yield ["none", *(cell for own in clean for cell in ("", own))]
    yield from (row(ATTACKS[name].title, [name]) for name in theirs)
    if theirs:
        yield row(f"**mean of these {len(theirs)}**", theirs)
    yield from (row(ATTACKS[name].title, [name]) for name in ran if name not in theirs)
    together = (f"{old['together']['standard']:.2f} → {_pair(new['together'])}" for old, new in pairs)
    yield [f"all {len(ran)} together", *(cell for own in together for cell in ("", own))]


def functions(figures):
    def tested(kind, reference, name):
        test = figures[kind]["wilcoxon"][reference].get(name)
        return f"{test['z']:+.1f} ({test['p']:.1g})" if test else ""

    tests = [(kind, reference) for kind in figures for reference in figures[kind]["wilcoxon"]]
    titles = (f"{kind}: {reference.removeprefix('ExPSO, ')}" for kind, reference in tests)
    yield ["swarm", "rank, paper", *(f"rank, {kind}" for kind in figures), "z, paper", *titles]
    for name in sorted(ranks := figures["shifted"]["ranks"], key=ranks.get):
        rank, z = published.TABLE_9.get(name, (None, None))
        ours = (f"{own['ranks'][name]:.2f}" for own in figures.values())
        yield [name, _shown(rank), *ours, _shown(z, "+.1f"), *(tested(*test, name) for test in tests)]
    yield [
        "Friedman's p",
        "",
        *(f"{own['friedman_p']:.1g}" for own in figures.values()),
        *[""] * (1 + len(tests)),
    ]


def curves(figures):
    yield ["last loss", *map(str.upper, figures)]
    last = {
        name: [own[name]["losses"][-1] for own in figures.values()] for name in next(iter(figures.values()))
    }
    for name in sorted(last, key=lambda name: sum(last[name])):
        yield [name, *(f"{loss:.3f}" for loss in last[name])]


def cuts(figures):
    yield ["cuts chosen by", "mean loss", "each seed", "texts/s", "sublayers left"]
    for name, runs in sorted(figures.items(), key=lambda item: sum(run["loss"] for run in item[1])):
        losses, speeds, sublayers = (
            [run[key] for run in runs] for key in ("loss", "texts_a_second", "sublayers")
        )
        each = ", ".join(f"{loss:.3f}" for loss in losses)
        yield [name, f"{np.mean(losses):.3f}", each, f"{np.mean(speeds):,.0f}", f"{np.mean(sublayers):.0f}"]


def compression(figures):
    for dataset, own in figures.items():
        yield [dataset.upper(), "perplexity, paper", "perplexity", "accuracy, paper", "accuracy"]
        for name, perplexity in sorted(own["perplexity"].items(), key=lambda item: item[1]):
            theirs, accuracy = on(dataset, published.TABLE_10, name) or (None, None)
            ours = f"{own['accuracy'][name]:.3f}"
            yield [name, _shown(theirs, ".1f"), f"{perplexity:,.1f}", _shown(accuracy, ".3f"), ours]


def medium(figures):
    yield ["rate", "parameters, millions", "speed-up, paper", "generating, ms", "classifying, ms"]
    for name, own in figures.items():
        times = (
            f"{1000 * own[k]:,.0f} ({figures['0'][k] / own[k]:.2f}×)" for k in ("generating", "classifying")
        )
        title, paper = f"{name}%" if name.isdigit() else f"0%, in {name}", published.TABLE_11.get(name)
        yield [title, f"{own['parameters'] / 1e6:.0f}", f"{paper:.2f}×" if paper else "", *times]


def rates(figures):
    yield ["rate", *(f"{dataset.upper()} {what}" for dataset in figures for what in ("accuracy", "speed-up"))]

    def cells(ladder, rate):
        if rate not in ladder:
            return "", ""
        speed, dense = (list(ladder[own]["texts_a_second"].values())[-1] for own in (rate, "0"))
        return f"{ladder[rate]['accuracy']:.3f}", f"{speed / dense:.1f}×"

    for rate in max(figures.values(), key=len):
        yield [f"{rate}%", *(cell for ladder in figures.values() for cell in cells(ladder, rate))]


def coherence(figures):
    yield ["median cosine", "control", "v1", "v2", "v3"]
    for dataset, own in figures.items():
        control, *versions = own.items()
        named = (f"{quantiles[2]:.2f} at {name.split()[-1]}" for name, quantiles in versions)
        yield [dataset.upper(), f"{control[1][2]:.2f}", *named]


def ablation(figures):
    yield ["", "clean", *_titles(figures["no defence"]), "mean"]
    for name, row in figures.items():
        yield [name, f"{row['clean']:.2f}", *map(_pair, [*row["attacks"].values(), mean_of(row)])]


def peers(figures):
    yield ["bundle", "model", "macro F1", "texts/s, one at a time", "texts/s, batched"]
    for title, models in figures.items():
        for n, (name, own) in enumerate(models.items()):
            speeds = [with_spread(own[way]) for way in ("single", "batched")]
            if name == "hedgerow":
                leads = (own[way]["median"] / models[INT8][way]["median"] for way in ("single", "batched"))
                speeds = [f"{speed}, **{lead:.1f}×**" for speed, lead in zip(speeds, leads, strict=True)]
            yield ["" if n else title, name, f"{own['macro_f1']:.3f}", *speeds]


def filters(figures):
    yield ["bundle / its dense model", *figures]
    yield [
        "macro F1",
        *(f"{own['hedgerow']['macro_f1']:.3f} / {own['dense']['macro_f1']:.3f}" for own in figures.values()),
    ]
    for title, key in (
        ("recall", "recall"),
        ("false positives, plain", "plain"),
        ("false positives, untidy", "untidy"),
        ("harmless sentences about groups flagged", "groups"),
        ("hateful sentences about groups flagged", "hateful"),
    ):
        yield [title, *(f"{own['hedgerow'][key]:.1%} / {own['dense'][key]:.1%}" for own in figures.values())]
    for title, key in (
        ("decided by the screen", "screened"),
        ("**guaranteed,** of those caught", "guaranteed"),
    ):
        yield [title, *(f"{own[key]:.0%}" for own in figures.values())]


def same_words(figures):
    yield ["`--flag` / `--plain` / linear", *figures]
    rows = {
        "caught as written": itemgetter("caught_plain"),
        "caught after twenty blind tries": itemgetter("twenty_tries"),
        "**kept after every attack**": itemgetter("kept"),
        "kept under padding": itemgetter("kept_under_padding"),
        **{f"false positives, {kind}": lambda own, kind=kind: own["false_positives"][kind] for kind in KINDS},
    }
    for title, figure in rows.items():
        yield [
            title,
            *(" / ".join(percent(figure(one)) for one in own["audits"].values()) for own in figures.values()),
        ]


HEADLINE = {
    "caught after every attack": ("caught", percent),
    "false positives": ("false_positives", percent),
    "macro F1": ("macro_f1", "{:.3f}".format),
    "texts a second": ("speed", "{:,.0f}".format),
}


def headline(figures):
    yield ["", "caught as written", *HEADLINE]
    for name, own in figures["models"].items():
        yield [name, percent(own["caught_plain"]), *(show(own[key]) for key, show in HEADLINE.values())]


def tricks(figures):
    yield ["text", "Detoxify", "hedgerow"]
    for text, verdicts in figures["tricks"].items():
        yield [f"`{text}`", *("**flagged**" if own else "passed" for own in verdicts)]


def markdown(name, figures):
    header, *rows = globals()[name](figures)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
