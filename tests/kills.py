"""Finish a command in spite of SIGKILLs."""

import random
import subprocess
import time
from contextlib import suppress

import psutil

from tests.helpers import wait_for


def kill_at_random(command, *, kills, longest_pause, seed=0):
    """Kill a worker and the parent in turn, repeat the command until it succeeds, and list them."""
    chance, victims = random.Random(seed), []

    def workers(run):
        with suppress(psutil.Error):
            children = psutil.Process(run.pid).children()
            return [child for child in children if "LokyProcess" in " ".join(child.cmdline())]

    run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while len(victims) < kills:
        wait_for(lambda run=run: workers(run) or run.poll() is not None)
        time.sleep(chance.uniform(0, longest_pause))
        if run.poll() == 0:
            return victims
        if len(victims) % 2 and run.poll() is None:
            run.kill(), run.wait(), victims.append("parent")
        elif alive := workers(run):
            with suppress(psutil.NoSuchProcess):
                chance.choice(alive).kill(), victims.append("worker")
        if run.poll() is not None:
            run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    if run.wait():
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return victims
