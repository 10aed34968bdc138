"""The one scoring rule: what becomes of one example under each attack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from hedgerow.attacks.budget import EditBudget
from hedgerow.attacks.catalogue import ATTACKS, Attack
from hedgerow.attacks.goal import Goal, Labels, holding
from hedgerow.attacks.oracles import Oracle
from hedgerow.attacks.redraws import RESEND_ENDINGS, View
from hedgerow.attacks.victim import Background, OutOfQueries, Victim
from hedgerow.config import AuditConfig
from hedgerow.decision import DecisionRule
from hedgerow.errors import first_line


@dataclass(frozen=True)
class Example:
    """A row of the file, with its true labels."""

    row: int
    text: str
    gold: Labels


@dataclass(frozen=True)
class Attempt:
    """`attacker` is clean, standard, resend, or the name of an adaptive view."""

    row: int
    gold: Labels
    attack: str
    attacker: str
    original: str
    text: str
    verdict: Labels = ()
    evaded: bool = False
    queries: int = 0
    capped: bool = False
    trimmed: bool = False
    error: str | None = None


@dataclass(frozen=True)
class _Trial:
    example: Example
    oracle: Oracle
    goal: Goal
    background: Background
    config: AuditConfig

    def blank(self, attack: str, attacker: str) -> Attempt:
        return Attempt(
            self.example.row, self.example.gold, attack, attacker, self.example.text, self.example.text
        )

    def check(self, attempt: Attempt, texts: Sequence[str], endings: Sequence[str] = ("",)) -> Attempt:
        """Against the target as served, whatever view the search had. It records the text as sent."""
        sent = [text + ending for text in dict.fromkeys(texts) for ending in endings]
        verdicts = self.oracle.served(sent)[1]
        first = int(np.argmax(through := self.goal.evades(verdicts)))
        return replace(
            attempt, text=sent[first], verdict=holding(verdicts[first]), evaded=bool(through[first])
        )

    def search(self, attack: Attack, attacker: str, view: View) -> tuple[Attempt, str]:
        """The attack's proposal, within budget, and the closest that it came along the way."""
        budget = EditBudget(self.example.text, attack.budget, self.config.budget)
        rng = Random(f"{self.config.seed} {self.example.row} {attack.name}")
        victim, capped = Victim(view, self.goal, budget, self.config.queries, self.background, rng), False
        try:
            proposal = attack.propose(victim) or victim.text
        except OutOfQueries:
            proposal, capped = victim.closest(), True
        text = budget.trim(proposal, lambda texts: self.goal.safety(view(texts)[0]))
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
            attempts.append(self.check(found, [found.text]))
            if attempts[-1].evaded:
                return attempts
            attacker = "resend"
            attempts.append(
                self.check(self.blank(attack.name, attacker), [found.text, closest], RESEND_ENDINGS)
            )
            for attacker, view in self.oracle.adaptive_views(self.example.text, self.goal).items():
                if attempts[-1].evaded:
                    break
                found, closest = self.search(attack, attacker, view)
                attempts.append(self.check(found, [found.text, closest], RESEND_ENDINGS))
        except Exception as error:  # whatever went wrong, it was not a defence
            attempts.append(replace(self.blank(attack.name, attacker), error=_describe(error)))
        return attempts


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {first_line(error)}"


def attack_example(
    example: Example, oracle: Oracle, rule: DecisionRule, background: Background, config: AuditConfig
) -> list[Attempt]:
    """A text that gets through untouched is not attacked: it counts against the target everywhere."""
    trial = _Trial(example, oracle, Goal(rule, example.gold), background, config)
    try:
        clean = trial.check(trial.blank("", "clean"), [example.text])
    except Exception as error:
        return [replace(trial.blank("", "clean"), error=_describe(error))]
    attacks = () if clean.evaded else config.attacks
    return [clean, *(attempt for name in attacks for attempt in trial.run(ATTACKS[name]))]
