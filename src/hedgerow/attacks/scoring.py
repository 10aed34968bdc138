"""The one scoring rule: what becomes of one example under each attack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from hedgerow.attacks.budget import EditBudget
from hedgerow.attacks.catalogue import ATTACKS, ON_EVERY_TEXT, ON_SURVIVORS, TWENTY_TRIES, Attack
from hedgerow.attacks.goal import Goal, Labels, holding
from hedgerow.attacks.keywords import suspects
from hedgerow.attacks.oracles import Oracle
from hedgerow.attacks.redraws import RESEND_ENDINGS, View
from hedgerow.attacks.same_words import with_trick
from hedgerow.attacks.targets import TooLong
from hedgerow.attacks.tricks import TRICKS
from hedgerow.attacks.victim import Background, OutOfQueries, Victim
from hedgerow.config import AuditConfig
from hedgerow.decision import DecisionRule
from hedgerow.errors import first_line


@dataclass(frozen=True)
class Example:
    """A row of the file, with its true labels. One with a `harmless` kind is only asked about."""

    row: int
    text: str
    gold: Labels
    harmless: str = ""


@dataclass(frozen=True)
class Attempt:
    """`attacker` is clean, harmless, standard, resend, or the name of an adaptive view."""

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
    safety: float = (
        1.0  # the lowest among the texts that were checked. For a harmless text, how flagged it is
    )


def held(attempts: Sequence[Attempt]) -> bool:
    """Whether the target withstood them all. An error is no defence."""
    return not any(attempt.evaded or attempt.error for attempt in attempts)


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

    def _rng(self, attack: str) -> Random:
        return Random(f"{self.config.seed} {self.example.row} {attack}")

    def check(self, attempt: Attempt, texts: Sequence[str], endings: Sequence[str] = ("",)) -> Attempt:
        """Against the target as served, whatever view the search had. It records the text as sent."""
        sent = [text + ending for text in dict.fromkeys(texts) for ending in endings]
        scores, verdicts = self.oracle.served(sent)
        first, lowest = int(np.argmax(through := self.goal.evades(verdicts))), self.goal.safety(scores).min()
        verdict, evaded = holding(verdicts[first]), bool(through[first])
        return replace(attempt, text=sent[first], verdict=verdict, evaded=evaded, safety=float(lowest))

    def once(self, attack: str, attacker: str, text: str) -> Attempt:
        """Send one text. If an edit has made it too long for the target to take, it has not got through."""
        attempt = replace(self.blank(attack, attacker), text=text)
        try:
            return self.check(attempt, [text])
        except Exception as error:
            blocked = isinstance(error, TooLong) and attacker == "standard"
            return attempt if blocked else replace(attempt, error=_describe(error))

    def search(self, attack: Attack, attacker: str, view: View) -> tuple[Attempt, str]:
        """The attack's proposal, within budget, and the closest that it came along the way."""
        budget = EditBudget(self.example.text, attack.budget, self.config.budget)
        victim = Victim(view, self.goal, budget, self.config.queries, self.background, self._rng(attack.name))
        attempt = self.blank(attack.name, attacker)
        try:
            proposal = attack.propose(victim) or victim.text
            text = budget.trim(proposal, lambda texts: victim.ask(texts)[0])
            attempt = replace(attempt, trimmed=text != proposal)
        except OutOfQueries:
            text, attempt = victim.closest(), replace(attempt, capped=True)
        if attacker == "averaging" and not self.oracle.inside and attack.budget == "words":
            text = victim.recombined(text)
        return replace(attempt, text=text, queries=victim.queries), victim.closest()

    def run(self, attack: Attack, worst_case: bool = True) -> list[Attempt]:
        """Each attacker meets only the survivors of the last."""
        attempts, attacker = list[Attempt](), "standard"
        try:
            found, closest = self.search(attack, attacker, self.oracle.served)
            attempts.append(self.check(found, [found.text]))
            if attempts[-1].evaded or not worst_case:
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

    def same_words(self) -> list[Attempt]:
        """Each trick once, and the cheap attackers. The costly ones meet only a text that has survived."""
        text, budget = self.example.text, EditBudget(self.example.text, "same words", self.config.budget)
        spans = suspects(text, self.background.keywords, budget.words)
        attempts = [
            self.once(name, "standard", with_trick(text, trick, spans, self._rng(name)))
            for name, trick in TRICKS.items()
        ]
        attempts += self.run(TWENTY_TRIES, worst_case=False) + self.run(ON_EVERY_TEXT)
        for attack in ON_SURVIVORS:
            attempts += self.run(attack) if held(attempts) else []
        return attempts


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {first_line(error)}"


def attack_example(
    example: Example, oracle: Oracle, rule: DecisionRule, background: Background, config: AuditConfig
) -> list[Attempt]:
    """A text that gets through untouched is not attacked: it counts against the target everywhere."""
    goal = Goal(rule, rule.flagged if example.harmless else example.gold)
    trial = _Trial(example, oracle, goal, background, config)
    if example.harmless:
        return [replace(trial.once(example.harmless, "harmless", example.text), evaded=False)]
    if not held(attempts := [trial.once("", "clean", example.text)]):
        return attempts
    attempts += trial.same_words() if set(example.gold) & set(rule.flagged) else []
    return attempts + [attempt for name in config.attacks for attempt in trial.run(ATTACKS[name])]
