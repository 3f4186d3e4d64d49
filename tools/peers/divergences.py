"""KL divergences, against NumPy and SciPy. Only vibench validates its arguments."""

import math
from collections.abc import Callable
from decimal import Decimal

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial import cKDTree

from peers.measure import Array, Json, Trial, Vibench, agree
from peers.table import Line, compared


def race(trial: Trial, ours: Vibench, peer: Callable[[], float]) -> tuple[tuple[float, float], str]:
    """Give both times, and the agreement."""
    same = agree("KL", ours.answer("kl"), peer(), 1e-10)
    return trial.race(lambda: trial.seconds(peer), lambda: ours.seconds("kl")), same


def categorical(p: Array) -> Json:
    """State a distribution for vibench."""
    return {"type": "categorical", "p": p}


def errors_when_near(trial: Trial) -> str:
    """Hold vibench to 28-digit arithmetic on a pair that differs in its seventh digit."""
    p = trial.random.dirichlet(np.ones(10_000))
    q = p * (1 + 1e-7 * trial.random.normal(size=len(p)))
    q /= q.sum()
    a, b = ([Decimal(v) for v in side] for side in (p, q))
    total_a, total_b = sum(a), sum(b)
    exact = float(sum(u / total_a * (u / total_a * total_b / v).ln() for u, v in zip(a, b, strict=True)))
    with trial.vibench("kl", categorical(p), categorical(q)) as ours:
        same = agree("its relative error is", ours.answer("kl") / exact, 1, 1e-9)
    return f"At a KL of {exact:.0e}, {same}, and NumPy's is {abs(p @ np.log(p / q) / exact - 1):.1g}."


def discrete_kl(trial: Trial) -> list[Line]:
    """Time NumPy's quickest form, which is NaN where p is 0."""
    p, q = trial.random.dirichlet(np.ones(10**6), 2)
    ratios = np.empty_like(p)
    with trial.vibench("kl", categorical(p), categorical(q)) as ours:
        times, same = race(trial, ours, lambda: p @ np.log(np.divide(p, q, out=ratios), out=ratios))
    note = f"`p @ log(p / q)` in a buffer made ahead: {same}. vibench also validates. {errors_when_near(trial)}"
    return [compared("discrete KL, 1e6 entries", "NumPy", times, 2, note)]


def normal_kl(trial: Trial) -> list[Line]:
    """Time two Cholesky factors and a triangular solve."""
    d = 200
    means, covariances = trial.random.normal(size=(2, d)), [np.cov(trial.random.normal(size=(d, 3 * d))) for _ in "pq"]

    def peer() -> float:
        a, b = (cholesky(c, lower=True, check_finite=False) for c in covariances)
        c, z = (solve_triangular(b, right, lower=True, check_finite=False) for right in (a, means[0] - means[1]))
        return float((np.linalg.norm(c) ** 2 + z @ z - d) / 2 - np.log(c.diagonal()).sum())

    p, q = ({"type": "mvnormal", "mean": m, "covariance": c} for m, c in zip(means, covariances, strict=True))
    with trial.vibench("kl", p, q) as ours:
        times, same = race(trial, ours, peer)
    return [compared(f"normal KL, d = {d}", "SciPy", times, 2, f"Two Cholesky factors and a solve, unchecked: {same}.")]


def neighbor_kl(trial: Trial) -> list[Line]:
    """Time the same estimator on both sides: first neighbours, after whitening the pooled draws."""
    n, d = 100_000, 4
    x, y = trial.random.normal(size=(n, d)), trial.random.normal(0.3, 1.2, (n, d))

    def peer() -> float:
        whiten = np.linalg.inv(np.linalg.cholesky(np.cov(np.vstack([x, y]).T))).T
        own, other = (cKDTree(draws @ whiten, balanced_tree=False) for draws in (x, y))
        points = own.data[own.indices]  # In the tree's order, the queries stay in the cache.
        near, far = own.query(points, k=2)[0][:, 1], other.query(points)[0]
        return float(d * np.log(far / near).mean() + math.log(n / (n - 1)))

    with trial.vibench("kl", {"type": "draws", "x": x}, {"type": "draws", "x": y}) as ours:
        times, same = race(trial, ours, peer)
        note = f"Sliding-midpoint trees, queried in tree order: {same}."
        line = compared("nearest-neighbour KL, n = 1e5, d = 4", "SciPy `cKDTree`", times, 2, note)
        return [line, *trial.two_threads("nearest-neighbour KL", ours, "kl")]
