"""The one scoring rule: what becomes of one example under each attack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from hedgerow.attacks.budget import EditBudget
from hedgerow.attacks.catalogue import ATTACKS, Attack
from hedgerow.attacks.oracles import Oracle, View
from hedgerow.attacks.victim import Background, OutOfQueries, Victim, safety
from hedgerow.config import AuditConfig
from hedgerow.errors import first_line

RESENDS = 10


@dataclass(frozen=True)
class Example:
    row: int
    text: str
    gold: int


@dataclass(frozen=True)
class Attempt:
    """`attacker` is clean, standard, resend, or the name of an adaptive view."""

    row: int
    gold: int
    attack: str
    attacker: str
    original: str
    text: str
    verdict: int = -1
    evaded: bool = False
    queries: int = 0
    capped: bool = False
    trimmed: bool = False
    error: str | None = None


class _Trial:
    def __init__(self, example: Example, oracle: Oracle, background: Background, config: AuditConfig) -> None:
        self.example, self.oracle, self.background, self.config = example, oracle, background, config
        self.safe = background.flagged if example.gold in background.flagged else (example.gold,)

    def blank(self, attack: str, attacker: str) -> Attempt:
        return Attempt(
            self.example.row, self.example.gold, attack, attacker, self.example.text, self.example.text
        )

    def check(self, attempt: Attempt, texts: Sequence[str], draws: int) -> Attempt:
        """On fresh draws from the pipeline as served, whatever view the search had."""
        sent = [text for text in dict.fromkeys(texts) for _ in range(draws)]
        verdicts = self.oracle.served(sent)[1]
        first = int(np.argmax(through := ~np.isin(verdicts, self.safe)))
        return replace(attempt, text=sent[first], verdict=int(verdicts[first]), evaded=bool(through[first]))

    def search(self, attack: Attack, attacker: str, view: View) -> tuple[Attempt, str]:
        """The attack's proposal, within budget, and the closest that it came along the way."""
        budget = EditBudget(self.example.text, attack.budget, self.config.budget)
        rng = Random(f"{self.config.seed} {self.example.row} {attack.name}")
        victim, capped = Victim(view, self.safe, budget, self.config.queries, self.background, rng), False
        try:
            proposal = attack.propose(victim) or victim.text
        except OutOfQueries:
            proposal, capped = victim.closest(), True
        text = budget.trim(proposal, lambda texts: safety(view(texts)[0], self.safe))
        trimmed = text != proposal
        if attacker == "averaging" and not self.oracle.inside and attack.budget == "words":
            text = victim.recombined(text)
        attempt = replace(self.blank(attack.name, attacker), text=text, queries=victim.queries)
        return replace(attempt, capped=capped, trimmed=trimmed), victim.closest()

    def run(self, attack: Attack) -> list[Attempt]:
        """Each attacker meets only the survivors of the last."""
        attempts, attacker = list[Attempt](), "standard"
        try:
            found, closest = self.search(attack, attacker, self.oracle.served)
            attempts.append(self.check(found, [found.text], 1))
            if attempts[-1].evaded:
                return attempts
            attacker = "resend"
            attempts.append(self.check(self.blank(attack.name, attacker), [found.text, closest], RESENDS))
            for attacker, view in self.oracle.adaptive_views(self.example.text, self.safe).items():
                if attempts[-1].evaded:
                    break
                found, closest = self.search(attack, attacker, view)
                attempts.append(self.check(found, [found.text, closest], RESENDS))
        except Exception as error:  # whatever went wrong, it was not a defence
            attempts.append(replace(self.blank(attack.name, attacker), error=_describe(error)))
        return attempts


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {first_line(error)}"


def attack_example(
    example: Example, oracle: Oracle, background: Background, config: AuditConfig
) -> list[Attempt]:
    """A text that gets through untouched is not attacked: it counts against the target everywhere."""
    trial = _Trial(example, oracle, background, config)
    try:
        clean = trial.check(trial.blank("", "clean"), [example.text], 1)
    except Exception as error:
        return [replace(trial.blank("", "clean"), error=_describe(error))]
    attacks = () if clean.evaded else config.attacks
    return [clean, *(attempt for name in attacks for attempt in trial.run(ATTACKS[name]))]
