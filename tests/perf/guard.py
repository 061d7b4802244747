"""The timing check of CI. `python -m tests.perf.guard --refresh` writes a new baseline.

docs/regressions.md explains the three kinds of measure.
"""

import argparse
import json
import math
import os
import re
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import torch

from bench.execution.worker import Worker
from bench.plan.environment import describe_environment
from bench.training.checkpoint import Checkpoint
from bench.training.clock import reference_seconds
from tests.perf.cases import CASES
from tests.perf.counts import counts_of

BASELINE = Path(__file__).with_name("baseline.json")
COUNT_LIMIT = 1.1
TIME_LIMIT = 1.3
# Ratios to the reference differ between processors, so another one's are only a rough guide.
TIME_LIMIT_ELSEWHERE = 3
# How far a loaded host may raise the limit on time.
MOST_ALLOWANCE = 1.6
WAITING_LIMIT = 1.25
ROUNDS = 5
SECONDS_PER_CASE = 0.08
FURTHER_LOOKS = 3


def processor():
    """A virtual machine's name for its processor may leave out the generation."""
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    numbers = re.findall(r"^(?:cpu family|model)\s*: (\d+)", info, re.MULTILINE)[:2]
    return " ".join([describe_environment("cpu").hardware, *numbers])


def work_seconds():
    """Return the processor time of this process and its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def times_of(call, patience):
    """Take turns with the reference. Noise only adds time, so the best of each is what counts."""
    own, references, waiting = [], [], []
    while len(own) < ROUNDS * patience or sum(own) < SECONDS_PER_CASE * patience:
        references.append(reference_seconds("cpu", 0.002))
        start, worked = time.perf_counter(), work_seconds()
        call()
        own.append(time.perf_counter() - start)
        waiting.append(own[-1] / (work_seconds() - worked))
    return {"time": min(own) / min(references), "waiting": min(waiting)}


def measure(name, patience):
    torch.manual_seed(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        # What depends on the disk or on the clock would be noise here.
        mock.patch.object(os, "fsync"),
        mock.patch.object(Checkpoint, "due", return_value=False),
        mock.patch("bench.training.trainer.reference_seconds", return_value=1),
    ):
        call = CASES[name](Path(folder))
        call()
        # SOAP's third step also finds a new basis, and so counts all that it ever does.
        call()
        return counts_of(call) | times_of(call, patience)


def excesses(measured, counts, ratio, time_limit):
    limits = {key: (count, COUNT_LIMIT) for key, count in counts.items()}
    limits |= {"time": (ratio, time_limit), "waiting": (1, WAITING_LIMIT)}
    return {
        key: measured[key] / usual if usual else math.inf
        for key, (usual, limit) in limits.items()
        if measured[key] > limit * usual
    }


def kind_of(name):
    """A step, a forecast and a job share their code, so one change can slow all three."""
    kind = name.partition("/")[0]
    return "model" if kind in ("step", "forecast", "job") else kind


def allowance(name, slowdowns):
    """A loaded host slows some work more than the reference. Unrelated cases show how much."""
    others = [value for other, value in slowdowns.items() if kind_of(other) != kind_of(name)]
    if len(others) < 10:
        return 1
    return min(max(statistics.quantiles(others, n=10)[-1], 1), MOST_ALLOWANCE)


def check(worker, names, baseline):
    here, known = processor(), baseline["times"]
    ratios = known.get(here) or next(iter(known.values()))
    limit = TIME_LIMIT if here in known else TIME_LIMIT_ELSEWHERE
    if here not in known:
        print(f"The baseline has no times for {here}, so their limit is {limit}x.")
    faults = {name: {"not in the baseline": math.inf} for name in names if name not in ratios}
    suspects = [name for name in names if name in ratios]
    # A suspect is measured again after all the others, when a passing disturbance has gone.
    slowdowns = {}
    for look in range(1 + FURTHER_LOOKS):
        measured = {name: worker.call(measure, name, 1 + look) for name in suspects}
        slowdowns = slowdowns or {name: measured[name]["time"] / ratios[name] for name in suspects}
        found = {
            name: excesses(
                measured[name],
                baseline["counts"][name],
                ratios[name],
                limit * allowance(name, slowdowns),
            )
            for name in suspects
        }
        if suspects := [name for name in suspects if found[name]]:
            print(f"Look {look + 1}: {len(suspects)} over their limits")
    faults |= {name: found[name] for name in suspects}
    for name, excess in faults.items():
        print(f"SLOWER {name}: {', '.join(f'{key} {x:.2f}x' for key, x in excess.items())}")
    print(f"{len(names) - len(faults)} of {len(names)} cases are within their limits.")
    if faults:
        print("If the change is meant, run `tox -e timing -- --refresh` and commit the baseline.")
    return not faults


def refresh(worker, names, baseline):
    """The middle one of three passes, so that no lucky moment becomes the standard."""
    passes = [{name: worker.call(measure, name, 1) for name in names} for _ in range(3)]
    times = baseline["times"].setdefault(processor(), {})
    for name in names:
        times[name] = round(statistics.median(each[name]["time"] for each in passes), 2)
        baseline["counts"][name] = {k: passes[0][name][k] for k in ("calls", "operations", "bytes")}
    for table in (baseline["counts"], *baseline["times"].values()):
        for name in table.keys() - CASES.keys():
            del table[name]
    BASELINE.write_text(json.dumps(baseline, indent=1) + "\n")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the cases' names")
    parser.add_argument("--refresh", action="store_true")
    options = parser.parse_args()
    if not (names := [name for name in CASES if options.only in name]):
        parser.error(f"no case has {options.only!r} in its name")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["BENCH_CACHE"] = cache
        with Worker([]) as worker:
            action = refresh if options.refresh else check
            return 0 if action(worker, names, json.loads(BASELINE.read_text())) else 1


if __name__ == "__main__":
    sys.exit(main())
