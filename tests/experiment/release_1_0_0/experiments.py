"""The calls of `simulate` with which release 1.0.0 wrote `runs.csv`, on Python 3.11.

Running this file under that release, in an empty folder, writes the store again. An edit to one
of the functions changes its key.
"""

import random

import numpy as np

from permea import EA, LCS, RLS, Annealing, Metropolis, ShortestPaths, Sorting, simulate

RUNS = 4


def displacement(pi):
    return np.abs(pi - np.arange(len(pi))).sum()


def heavy_tail(k):
    return k**-1.5


def cooling(t):
    return 2 / (1 + t)


def scramble(pi, i, j):
    np.random.shuffle(pi[min(i, j) : max(i, j) + 1])


def maybe_exchange(pi, i, j):
    if random.random() < 0.7:
        pi[i], pi[j] = pi[j], pi[i]


def exchange_sample(pi):
    """numba cannot compile `random.sample`, so this runs as Python."""
    i, j = random.sample(range(len(pi)), 2)
    pi[i], pi[j] = pi[j], pi[i]


def call(problem, algorithm, budget=2000, **options):
    return {"problems": problem, "algorithm": algorithm, "budget": budget} | options


WHOLE = np.array(
    [
        [0, 1, 3, 2, 3, 3],
        [1, 0, 2, 3, 1, 2],
        [3, 2, 0, 1, 2, 3],
        [2, 3, 1, 0, 3, 1],
        [3, 1, 2, 3, 0, 1],
        [3, 2, 3, 1, 1, 0],
    ]
)
RANDOM = np.random.RandomState(1).random_sample(WHOLE.shape)
HAM, OWN = Sorting(6, "HAM"), Sorting(6, displacement, goal="min")

# Each entry lists the calls that share one key.
BUILT_IN = {
    "two budgets": [call(HAM, EA(), budget=60), call(HAM, EA())],
    "start": [call(HAM, EA(), start=[5, 4, 3, 2, 1, 0])],
    "target": [call(HAM, EA(), target=4)],
    "list of weights": [call(HAM, EA(count=[2, 1]))],
    "INV": [call(Sorting(7, "INV"), RLS(["jump"]))],
    "LAS": [call(Sorting(6, "LAS"), Metropolis(0.3))],
    "EXC": [call(Sorting(6, "EXC"), Annealing(1, 0.98))],
    "path": [call(ShortestPaths.path(6), EA())],
    "infinite": [call(ShortestPaths.path(6, "infinite"), RLS(), budget=50)],
    "whole weights": [call(ShortestPaths(WHOLE), EA())],
    "half weights": [call(ShortestPaths(WHOLE / 2, "penalty"), Metropolis(0.2))],
    "random weights": [call(ShortestPaths(RANDOM), EA())],
    "random weights, penalty": [call(ShortestPaths(RANDOM, "penalty"), Annealing(1, 0.95))],
    "theorem": [call(LCS.theorem(3, 8), Annealing(1, 0.9))],
    "standard bits": [call(LCS.theorem(2, 40), Metropolis(0.5, mutation="standard"))],
    "formula": [call(LCS(["XYXXY", "YXYYX"], "jh", name='=1+1,"'), EA(), start="11111")],
    "unknown optimum": [call(LCS(["ACGT" * 60, "AGCT" * 60, "TGCA" * 60, "CAGT" * 60]), RLS())],
}
FUNCTIONS = {
    "measure": [call(OWN, EA())],
    "count": [call(HAM, EA(count=heavy_tail))],
    "schedule": [call(HAM, Annealing(schedule=cooling))],
    "numpy operator": [call(HAM, EA(["exchange", scramble]))],
    "random operator": [call(HAM, RLS([maybe_exchange]))],
    "Python operator": [call(HAM, RLS([exchange_sample]))],
    "mixed": [call(OWN, EA([scramble, exchange_sample, maybe_exchange], count=heavy_tail))],
}
DECIMAL = {
    "multi": [call(ShortestPaths(WHOLE / 10), EA())],
    "penalty": [call(ShortestPaths(WHOLE / 10, "penalty"), RLS())],
}

if __name__ == "__main__":
    for calls in [*BUILT_IN.values(), *FUNCTIONS.values(), *DECIMAL.values()]:
        for arguments in calls:
            simulate(**arguments, runs=RUNS, jobs=1, store="runs.csv")
