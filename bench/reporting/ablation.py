"""Variants of a model that differ in one setting."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant


@dataclass(frozen=True)
class Ablation:
    base: str
    method: str
    setting: str
    values: Sequence[str]
    entrants: Sequence[Entrant]


def ablations(comparison: Comparison) -> Iterator[Ablation]:
    models = comparison.settings.models
    groups: dict[tuple[str, str], list[Entrant]] = defaultdict(list)
    for entrant in comparison.learned:
        groups[models[entrant.model].base, entrant.method].append(entrant)
    for (base, method), entrants in groups.items():
        own = [models[entrant.model] for entrant in entrants]
        settings = [m.defaults | m.architecture | m.training.model_dump() for m in own]
        keys = {key for each in settings for key in each}
        varied = [key for key in keys if len({str(each.get(key)) for each in settings}) > 1]
        if len(varied) == 1:
            values = [str(each.get(varied[0], "default")) for each in settings]
            yield Ablation(base, method, varied[0], values, entrants)
