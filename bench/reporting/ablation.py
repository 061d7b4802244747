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
        settings = [
            models[e.model].architecture | models[e.model].training.model_dump() for e in entrants
        ]
        varied = {
            key
            for each in settings
            for key in each
            if any(o.get(key) != each[key] for o in settings)
        }
        if len(varied) == 1:
            (setting,) = varied
            # A setting at its default is not recorded, but the variant's name usually tells it.
            values = [
                str(each.get(setting, f"default\n({e.model})"))
                for each, e in zip(settings, entrants, strict=True)
            ]
            yield Ablation(base, method, setting, values, entrants)
