"""Which rows of a column lead, and which lose to a yardstick."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.outcome.measure import CONFIDENCE, Measure
from bench.reporting.table import Entry, measured, percent

BEATEN = "*"


def ranked(
    measures: Sequence[Measure],
    yardsticks: Sequence[bool],
    show: Callable[[float], str] = percent,
    unseen_yardsticks: Sequence[Measure] = (),
) -> list[Entry]:
    """The lowest mean is bold, and so is each that a paired test cannot tell from it."""
    present = [measure for measure in measures if not measure.trouble]
    leader = min(present, key=lambda measure: measure.mean, default=None)
    to_beat = [m.mean for m, yardstick in zip(measures, yardsticks, strict=True) if yardstick]
    to_beat += [measure.mean for measure in unseen_yardsticks]
    entries = []
    for measure, yardstick in zip(measures, yardsticks, strict=True):
        entry = measured(measure, show)
        if leader and not measure.trouble:
            p = measure.p_value(leader)
            best = measure.mean == leader.mean or (p is not None and p >= 1 - CONFIDENCE)
            beaten = not yardstick and any(measure.mean > other for other in to_beat)
            entry = replace(entry, text=BEATEN * beaten + entry.text, best=best, p=p)
        entries.append(entry)
    return entries


def legend(seeds: int) -> str:
    if seeds == 1:
        bold = "Bold is the lowest error; one seed cannot show whether a lead is noise."
    else:
        bold = "Bold is the lowest mean, and each that a paired t-test cannot tell from it at 5%."
    return f"{bold} {BEATEN} loses to a yardstick."
