"""Writes values.json: each function's arguments and its value at 400 digits.

Usage: python values.py > values.json
"""

import json

import mpmath as mp
from mpmath import exp, log, loggamma, mpf, pi, psi

mp.mp.dps = 400
POSITIVE = [1e-100, 1e-8, 0.01, 0.3, 1, 1.4616, 2.5, 7.9, 9.99, 10, 33.3, 1e4, 1e9, 1e100]
SMALL = [s * x for x in (1e-100, 1e-9, 1e-3, 0.19, 0.21, 0.249, 0.26, 0.9) for s in (-1, 1)]
REAL = [-700, -38, -20.5, -19.5, -3, -1e-9, 0, 0.7, 6, 30]
PAIRS = [(1e-8, 3e-8), (0.5, 2.5), (0.5, 1e9), (9, 12), (25, 1e15), (1e9, 1e9 + 1), (1 + 2**-30, 1), (1e-300, 1e300)]


def single(f, xs):
    return f, [(x,) for x in xs]


FUNCTIONS = {
    "Log": single(log, [5e-324, 1e-310, *POSITIVE]),
    "Exp": single(exp, [709.7, *REAL]),
    "LogGamma": single(loggamma, [1e-310, *POSITIVE]),
    "StirlingError": single(lambda x: loggamma(x) - (x - 0.5) * log(x) + x - log(2 * pi) / 2, POSITIVE),
    "Digamma": single(lambda x: psi(0, x), POSITIVE),
    "DigammaMinusLog": single(lambda x: psi(0, x) - log(x), POSITIVE),
    "Trigamma": single(lambda x: psi(1, x), POSITIVE),
    "TrigammaExcess": single(lambda x: x * x * psi(1, x) - x, POSITIVE),
    "Log1pMinusX": single(lambda x: log(1 + x) - x, SMALL),
    "Expm1MinusX": single(lambda x: exp(x) - 1 - x, SMALL),
    "Log1pSquare": single(lambda x: log(1 + x * x), [*SMALL, 1e200]),
    "Log1pExp": single(lambda x: log(1 + exp(x)), [*REAL, 1000]),
    "Sigmoid": single(lambda x: 1 / (1 + exp(-x)), REAL),
    "LogNormalCDF": single(lambda x: log(mp.ncdf(x)), [-1e6, *REAL[:-1]]),
    "LogRatio": (lambda a, b: log(a / b), PAIRS),
    "LogAddExp": (lambda a, b: log(exp(a) + exp(b)), [(0, -40), (-1000, -1001), (1000, 1000)]),
    "Deviance": (lambda a, b: a * log(a / b) - a + b, [*PAIRS, (1, 5e-324), (1, 1.49), (1, 1.51)]),
    "LogBeta": (lambda a, b: loggamma(a) + loggamma(b) - loggamma(a + b), PAIRS[:-1]),
    "LogGammaRatio": (
        lambda x, h: loggamma(x + h) - loggamma(x),
        [(0.5, 3), (11, 0.5), (1e9, 1), (1e15, -0.5), (20, 1e6)],
    ),
    "MultiLogGamma3": single(lambda x: 1.5 * log(pi) + sum(loggamma(x - i / 2) for i in range(3)), [1.01, 4, 1e6]),
    "MultiDigamma3": single(lambda x: sum(psi(0, x - i / 2) for i in range(3)), [1.01, 4, 1e6]),
    "BetaCDF": (
        lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True),
        [(0.01, 0.02, 0.25), (2, 3, 0.875), (0.5, 40, 2**-10), (300, 200, 0.59375), (50, 0.5, 0.96875)],
    ),
    "GammaCDF": (
        lambda a, x: 1 - mp.gammainc(a, x, regularized=True),
        [(1e-8, 1e-3), (0.5, 2), (30, 25), (2e5, 200100), (2e5, 199000), (1e6, 1003000)],
    ),
}

lines = [
    json.dumps(name) + ": " + json.dumps([[*row, float(f(*map(mpf, row)))] for row in rows])
    for name, (f, rows) in FUNCTIONS.items()
]
print("{\n" + ",\n".join(lines) + "\n}")
