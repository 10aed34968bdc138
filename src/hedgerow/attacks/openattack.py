"""OpenAttack's word and character attacks. Each search gets a new attacker, since some keep state."""

from typing import Any

from hedgerow.attacks.adapter import FILTER, Substitute, Words, attackers, run
from hedgerow.attacks.victim import PROBE, Victim
from hedgerow.edits.characters import TYPOS


def _parts(similar: bool = True) -> dict[str, Any]:
    return {"tokenizer": Words(), "substitute": Substitute(similar), "filter_words": FILTER}


def textfooler(victim: Victim) -> str | None:
    """Synonyms for the most important words, among those that keep the text similar."""
    return run(attackers.TextFoolerAttacker(token_unk=PROBE, **_parts()), victim)


def pwws(victim: Victim) -> str | None:
    """Synonyms, in the order of each word's saliency times its best swap's effect."""
    return run(attackers.PWWSAttacker(token_unk=PROBE, **_parts(similar=False)), victim)


def genetic(victim: Victim) -> str | None:
    """A population of synonym swaps, bred towards an evasion."""
    return run(attackers.GeneticAttacker(**_parts()), victim)


class _Swarm(attackers.PSOAttacker):
    def predict(self, victim: Any, sentence: list[str]) -> Any:
        """OpenAttack starts its best scores at -1 and minimises, so only scores below that ever count."""
        return super().predict(victim, sentence) - 3


def sememe_pso(victim: Victim) -> str | None:
    """A particle swarm over synonym swaps."""
    return run(_Swarm(**_parts()), victim)


def hotflip(victim: Victim) -> str | None:
    """The first single swap that changes the verdict."""
    return run(attackers.HotFlipAttacker(**_parts()), victim)


def textbugger(victim: Victim) -> str | None:
    """For each important word, the worst of four typos and a synonym."""
    return run(attackers.TextBuggerAttacker(**_parts()), victim)


def viper(victim: Victim) -> str | None:
    """Accented letters, at random."""
    return run(attackers.VIPERAttacker(), victim)


def deepwordbug(victim: Victim) -> str | None:
    """One kind of typo at a time, in each of the most important words."""
    attacker = attackers.DeepWordBugAttacker(PROBE, power=victim.budget.words, tokenizer=Words())
    words = victim.text.split()
    importance = victim.ask([" ".join([*words[:i], PROBE, *words[i + 1 :]]) for i in range(len(words))])[0]
    # The ranking serves all five kinds of edit. Punctuation goes last: it has no letters to edit.
    attacker.scorefunc = lambda *_: importance + [not any(map(str.isalnum, word)) for word in words]
    for edit in (lambda word, _: attacker.homoglyph(word), *TYPOS):
        attacker.transform = lambda _, word, edit=edit: edit(word, victim.rng) if len(word) > 1 else word
        if proposal := run(attacker, victim):
            return proposal
    return None
