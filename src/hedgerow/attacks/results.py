"""The shape of an audit's result, which is also that of `audit.json`."""

from typing import Literal, NotRequired, TypedDict

Share = float | None  # None where no text of that kind was scored
Interval = list[float] | None  # 95%: low and high


class Recall(TypedDict):
    """By label, the share of its texts that get it with no attack and are not evaded."""

    standard: dict[str, float]
    worst_case: dict[str, float]


class UnderAttack(TypedDict):
    """The share of texts that are right and not evaded, and of flagged texts that stay flagged."""

    standard: Share
    standard_interval: Interval
    worst_case: Share
    worst_case_interval: Interval
    flagged_recall_standard: Share
    flagged_recall_standard_interval: Interval
    flagged_recall_worst_case: Share
    flagged_recall_worst_case_interval: Interval
    recall: Recall
    worst_case_mean_recall: float


class AttackResult(UnderAttack):
    """One attack's figures, and what its searches cost."""

    errors: int
    first_error: str | None
    mean_queries: float | None
    capped: int
    trimmed: int
    accuracy_by_queries: dict[str, Share]
    evasions_by_attacker: dict[str, int | Literal["not run"]]
    seen_in_training: bool
    note: str


class TrickResult(TypedDict):
    """One same-words trick or attacker. `got_through` is a share of the flagged texts that it `met`."""

    got_through: Share
    met: int
    errors: int
    held_out: bool  # whether neither UMPS nor training has a rule for it


class EqualRate(TypedDict):
    """The figures with the threshold raised until false positives are no higher than the other target's."""

    false_positive_rate: float  # on plain and untidy harmless texts
    caught_plain: Share
    caught: Share


class SameWords(TypedDict):
    """What attacks that keep a text's words do to the flagged texts, and what harmless texts pay."""

    caught: Share  # of all flagged texts, after every attack, in the worst case
    caught_interval: Interval
    caught_plain: Share
    caught_plain_interval: Interval
    kept: Share  # the same as `caught`, of those that are caught plain
    kept_interval: Interval
    kept_under_padding: Share
    kept_under_padding_interval: Interval
    false_positives: dict[str, Share]  # by kind of harmless text
    false_positives_intervals: dict[str, Interval]
    caught_by_tries: list[Share]  # after 0 to 20 tries by an attacker who sees only verdicts
    tricks: dict[str, TrickResult]
    attackers: dict[str, TrickResult]
    at_equal_false_positives: EqualRate | None  # where two targets are compared, and both give scores


class TargetResult(TypedDict):
    """One target's figures: with no attack, under each one, and under all together."""

    target: str
    examples: int
    multi_label: bool
    flag: list[str]
    clean_accuracy: Share
    clean_accuracy_interval: Interval
    clean_flagged_recall: Share
    clean_flagged_recall_interval: Interval
    clean_false_positive_rate: Share
    clean_false_positive_rate_interval: Interval
    same_words: SameWords | None  # None with no flagged labels
    clean_recall: dict[str, float]
    attacks: dict[str, AttackResult]
    all_attacks: UnderAttack


class AuditSettings(TypedDict):
    """The options that an audit ran with."""

    attacks: list[str]
    examples: int
    budget: float
    queries: int
    seed: int


class AuditReport(TargetResult):
    """What `hedgerow.audit` returns: a plain dict, equal to what `audit.json` holds.

    Attributes:
        same_words: With flagged labels, the share still `caught` after every attack that keeps a text's
            words, the `false_positives` that go with it, and more.
        clean_accuracy: The share of texts that are right with no attack.
        attacks: By lower-case name, each attack's `standard` and `worst_case` accuracy, and more.
        all_attacks: The same shares, of texts that survive every attack.
        settings: The options that the audit ran with.
        compare: The second target's figures, if there is one.

    Example:
        >>> report = hedgerow.audit("bundle", "test.csv", "audit")
        >>> report["attacks"]["padding"]["worst_case"] <= report["clean_accuracy"]
        True
    """

    settings: AuditSettings
    compare: NotRequired[TargetResult]
