"""Writes sweep.jsonl: textbook KL formulas at 120 digits, on ordinary, near-equal and extreme pairs.

Usage: python sweep.py [PAIRS_PER_KIND] > sweep.jsonl
"""

import json
import random
import sys

import mpmath as mp
from mpmath import log, loggamma, mpf, pi, psi

mp.mp.dps = 120
random.seed(1)


def size(span):
    return 10 ** random.uniform(-span, span)


def location(span):
    return random.gauss(0, 1) * size(span)


def probabilities(k, span):
    weights = [size(span) for _ in range(k)]
    return [w / sum(weights) for w in weights]


def positive_definite(d, span):
    """Rows in units far apart, and a condition number of up to 1e9 besides."""
    units = [size(span) for _ in range(d)]
    columns = [size(min(span / 4, 2)) for _ in range(d)]
    f = [[random.gauss(0, 1) * u * c for c in columns] for u in units]
    return [[sum(a * b for a, b in zip(r, s, strict=False)) for s in f] for r in f]


def draw(kind, d, span):
    keys = {
        "categorical": lambda: {"p": probabilities(d + 1, span)},
        "normal": lambda: {"mean": location(span), "sd": size(span)},
        "lognormal": lambda: {"mean": location(1), "sd": size(min(span, 1))},
        "laplace": lambda: {"mean": location(span), "scale": size(span)},
        "student_t": lambda: {"df": 2 + size(span / 2), "mean": location(span), "scale": size(span)},
        "poisson": lambda: {"rate": size(min(span, 5))},
        "gamma": lambda: {"shape": size(span), "rate": size(span)},
        "beta": lambda: {"a": size(span), "b": size(span)},
        "dirichlet": lambda: {"alpha": [size(span) for _ in range(d + 1)]},
        "spike_slab": lambda: {"inclusion": probabilities(2, span / 2)[0], "mean": location(span), "sd": size(span)},
        "mvnormal": lambda: {"mean": [location(span) for _ in range(d)], "covariance": positive_definite(d, span)},
        "wishart": lambda: {"dof": d - 1 + size(span), "scale": positive_definite(d, span)},
        "normal_wishart": lambda: {
            "mean": [location(span) for _ in range(d)],
            "mean_precision": size(span),
            "dof": d - 1 + size(span),
            "scale": positive_definite(d, span),
        },
    }
    return {"type": kind, **keys[kind]()}


def nudged(p, step):
    def move(v):
        return v * (1 + step * random.uniform(0.1, 1))

    q = {}
    for key, v in p.items():
        if key in ("covariance", "scale") and isinstance(v, list):
            q[key] = [[move(x) if i == j else x for j, x in enumerate(row)] for i, row in enumerate(v)]
        elif key == "inclusion":
            q[key] = v * v / move(v)
        elif key == "p":
            moved = [move(x) for x in v]
            q[key] = [x / sum(moved) for x in moved]
        elif isinstance(v, list):
            q[key] = [move(x) for x in v]
        else:
            q[key] = v if key == "type" else move(v)
    return q


def exact(d):
    def convert(v):
        return mp.matrix(v) if isinstance(v, list) else mpf(v)

    return {key: v if key == "type" else convert(v) for key, v in d.items()}


def trace(m):
    return sum(m[i, i] for i in range(m.rows))


def dirichlet(a, b):
    sa, sb = sum(a), sum(b)
    terms = (loggamma(y) - loggamma(x) + (x - y) * (psi(0, x) - psi(0, sa)) for x, y in zip(a, b, strict=False))
    return loggamma(sa) - loggamma(sb) + sum(terms)


def normal(p, q):
    return log(q["sd"] / p["sd"]) + (p["sd"] ** 2 + (p["mean"] - q["mean"]) ** 2) / (2 * q["sd"] ** 2) - mpf(1) / 2


def wishart(p, q):
    m, n, ratio = p["dof"], q["dof"], q["scale"] ** -1 * p["scale"]
    halves = [mpf(i) / 2 for i in range(ratio.rows)]
    gammas = sum(loggamma(n / 2 - h) - loggamma(m / 2 - h) + (m - n) / 2 * psi(0, m / 2 - h) for h in halves)
    return -n / 2 * log(mp.det(ratio)) + m / 2 * (trace(ratio) - ratio.rows) + gammas


def student_t(p, q):
    def log_density(d, x):
        n = d["df"]
        peak = loggamma((n + 1) / 2) - loggamma(n / 2) - log(n * pi) / 2 - log(d["scale"])
        return peak - (n + 1) / 2 * log(1 + ((x - d["mean"]) / d["scale"]) ** 2 / n)

    def term(x):
        a, b = log_density(p, x), log_density(q, x)
        return mp.exp(a) * (a - b - 1) + mp.exp(b)

    knots = sorted(d["mean"] + z * d["scale"] for d in (p, q) for z in (-8, 0, 8))
    with mp.workdps(40):
        return mp.quad(term, [-mp.inf, *knots, mp.inf])


def same_type(p, q):
    match p["type"]:
        case "categorical":
            a, b = p["p"] / sum(p["p"]), q["p"] / sum(q["p"])
            return sum(x * log(x / y) for x, y in zip(a, b, strict=False))
        case "normal" | "lognormal":
            return normal(p, q)
        case "laplace":
            gap, s, t = abs(p["mean"] - q["mean"]), p["scale"], q["scale"]
            return log(t / s) + gap / t + s / t * mp.exp(-gap / s) - 1
        case "student_t":
            return student_t(p, q)
        case "poisson":
            return p["rate"] * log(p["rate"] / q["rate"]) + q["rate"] - p["rate"]
        case "gamma":
            a, r, b, s = p["shape"], p["rate"], q["shape"], q["rate"]
            return (a - b) * psi(0, a) - loggamma(a) + loggamma(b) + b * log(r / s) + a * (s - r) / r
        case "beta":
            return dirichlet([p["a"], p["b"]], [q["a"], q["b"]])
        case "dirichlet":
            return dirichlet(p["alpha"], q["alpha"])
        case "spike_slab":
            a, b = p["inclusion"], q["inclusion"]
            return a * (log(a / b) + normal(p, q)) + (1 - a) * log((1 - a) / (1 - b))
        case "mvnormal":
            precision, gap = q["covariance"] ** -1, p["mean"] - q["mean"]
            ratio = precision * p["covariance"]
            return (trace(ratio) - ratio.rows - log(mp.det(ratio)) + (gap.T * precision * gap)[0]) / 2
        case "wishart":
            return wishart(p, q)
        case "normal_wishart":
            r, gap = q["mean_precision"] / p["mean_precision"], p["mean"] - q["mean"]
            distance = q["mean_precision"] * p["dof"] * (gap.T * p["scale"] * gap)[0]
            return wishart(p, q) + (gap.rows * (r - 1 - log(r)) + distance) / 2


def summary(p):
    """The entropy, mean and variance, and for a positive variable the mean and variance of its log."""
    match p["type"]:
        case "laplace":
            return 1 + log(2 * p["scale"]), p["mean"], 2 * p["scale"] ** 2, None, None
        case "student_t":
            n = p["df"]
            entropy = (n + 1) / 2 * (psi(0, (n + 1) / 2) - psi(0, n / 2)) + log(
                mp.sqrt(n) * mp.beta(n / 2, 0.5) * p["scale"]
            )
            return entropy, p["mean"], p["scale"] ** 2 * n / (n - 2), None, None
        case "lognormal":
            m, v = p["mean"], p["sd"] ** 2
            return m + log(2 * pi * mp.e * v) / 2, mp.exp(m + v / 2), mp.expm1(v) * mp.exp(2 * m + v), m, v
        case "gamma":
            a, r = p["shape"], p["rate"]
            return a - log(r) + loggamma(a) + (1 - a) * psi(0, a), a / r, a / r**2, psi(0, a) - log(r), psi(1, a)
        case "beta":
            a, b, n = p["a"], p["b"], p["a"] + p["b"]
            return (
                -dirichlet([a, b], [1, 1]),
                a / n,
                a * b / n**2 / (n + 1),
                psi(0, a) - psi(0, n),
                psi(1, a) - psi(1, n),
            )


def cross_type(p, q):
    entropy, mean, variance, mean_log, variance_log = summary(p)
    if q["type"] == "gamma":
        a, r = q["shape"], q["rate"]
        return -entropy - a * log(r) + loggamma(a) - (a - 1) * mean_log + r * mean
    jacobian = 0
    if q["type"] == "lognormal":
        mean, variance, jacobian = mean_log, variance_log, mean_log
    return (
        -entropy + jacobian + log(2 * pi * q["sd"] ** 2) / 2 + (variance + (mean - q["mean"]) ** 2) / (2 * q["sd"] ** 2)
    )


def emit(p, q, formula):
    print(json.dumps({"p": p, "q": q, "kl": float(formula(exact(p), exact(q)))}, separators=(",", ":")))


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 12
    kinds = (
        "categorical normal lognormal laplace poisson gamma beta dirichlet spike_slab mvnormal wishart normal_wishart"
    )
    for kind in kinds.split():
        for i in range(count):
            d, span = random.randint(1, 3), (1, 10)[i % 2]
            p = draw(kind, d, span)
            emit(p, nudged(p, 10.0 ** -random.choice((1, 3, 6, 9, 9))) if i % 4 > 1 else draw(kind, d, span), same_type)
    for step in (1e-1, 1e-5, 1e-9, 1e-9):
        p = draw("student_t", 1, 1)
        emit(p, nudged(p, step), same_type)
    crossings = {
        "normal": "laplace student_t lognormal gamma beta",
        "gamma": "lognormal beta",
        "lognormal": "gamma beta",
    }
    for target, sources in crossings.items():
        for source in sources.split():
            for i in range(count // 2):
                span = (1, 8)[i % 2]
                emit(draw(source, 1, span), draw(target, 1, span), cross_type)


main()
