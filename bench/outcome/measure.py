"""One quantity over the seeds of a run, and what can be concluded from so few values."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Measure:
    """If any seed has no value, there is no mean: one over the survivors would flatter."""

    by_seed: dict[int, float] = field(default_factory=dict)
    trouble: str = ""
    """Why it is missing, if it is."""

    @property
    def mean(self) -> float:
        return math.nan if self.trouble else statistics.fmean(self.by_seed.values())

    @property
    def interval(self) -> float | None:
        """Half the width of Student's 95% interval of the mean."""
        values = list(self.by_seed.values())
        if len(values) < 2 or not math.isfinite(self.mean):
            return None
        from scipy.special import stdtrit

        return float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)) * _standard_error(values)

    def p_value(self, other: "Measure") -> float | None:
        """Test, seed by seed, whether the two differ. None with fewer than two shared seeds."""
        gaps = [
            v - other.by_seed[seed] for seed, v in self.by_seed.items() if seed in other.by_seed
        ]
        if len(gaps) < 2:
            return None
        if not (error := _standard_error(gaps)):
            return float(gaps[0] == 0)
        from scipy.special import stdtr

        return 2 * float(stdtr(len(gaps) - 1, -abs(statistics.fmean(gaps)) / error))


def mean_of(measures: Sequence[Measure]) -> Measure:
    if trouble := next((m.trouble for m in measures if m.trouble), "" if measures else "n/a"):
        return Measure(trouble=trouble)
    seeds = [seed for seed in measures[0].by_seed if all(seed in m.by_seed for m in measures)]
    return Measure({s: statistics.fmean(m.by_seed[s] for m in measures) for s in seeds})


def _standard_error(values: Sequence[float]) -> float:
    return statistics.stdev(values) / math.sqrt(len(values))
