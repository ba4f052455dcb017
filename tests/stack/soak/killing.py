"""Kills one process after another, and starts again those that an operator's supervisor would."""

import itertools
import random
from collections import Counter
from contextlib import suppress

import psutil

# By count and not by time, so that a slow machine meets as many kills and still gets through.
UPLOADS_BETWEEN_KILLS = 20
SERVICES = ("web", "worker 1", "worker 2", "programs", "scheduler")
VICTIMS = (*SERVICES, "web child", "worker 1 child", "programs child", "Redis", "Postgres")


def kill_until(done, accepted, site, postgres, redis):
    """Returns how often each victim was killed. `accepted` is a list that others add to."""
    kills = Counter()
    chance = random.Random(0)
    rounds = (chance.sample(VICTIMS, len(VICTIMS)) for _ in itertools.count())
    for victim in itertools.chain.from_iterable(rounds):
        due, is_running = len(accepted) + UPLOADS_BETWEEN_KILLS, False
        while len(accepted) < due and not is_running and not done.wait(0.05):
            # Programs are few, so a kill by count alone would seldom meet one.
            is_running = victim.startswith("programs") and _has_sandbox(site.processes["programs"])
        if done.is_set():
            break
        if victim == "Postgres":
            postgres.stop("immediate")
            postgres.start()
        elif victim == "Redis":
            redis.stop()
            redis.start()
        elif victim in SERVICES:
            site.kill(victim)
            site.start(victim)
        elif not _kill_a_child(site.processes[victim.removesuffix(" child")], chance):
            continue
        kills[f"{victim} in mid-run" if is_running else victim] += 1
    return kills


def _has_sandbox(worker):
    with suppress(psutil.NoSuchProcess):
        return any(child.name() == "bwrap" for child in psutil.Process(worker.pid).children(recursive=True))
    return False


def _kill_a_child(parent, chance):
    with suppress(psutil.NoSuchProcess, IndexError):
        chance.choice(psutil.Process(parent.pid).children()).kill()
        return True
    return False
