"""Mean-field CAVI on Ising models. Copy it, and put your own method in fit().

vibench verify --exec "python3 template.py"
"""

import json
import math
import sys
from typing import Any


def fit(problem: dict[str, Any], max_iterations: int, tolerance: float) -> None:
    """Print a step after each sweep, and done after the last."""
    field, edges = problem["field"], problem["edges"]
    neighbours: list[list[tuple[int, float]]] = [[] for _ in field]
    for i, j, coupling in edges:
        neighbours[i].append((j, coupling))
        neighbours[j].append((i, coupling))
    m = [0.0] * len(field)  # the mean of each spin under q
    for iteration in range(1, max_iterations + 1):
        before = m[:]
        for i, h in enumerate(field):
            m[i] = math.tanh(h + sum(coupling * m[j] for j, coupling in neighbours[i]))
        q = [[(1 - s) / 2, (1 + s) / 2] for s in m]
        elbo = sum(h * m[i] for i, h in enumerate(field)) + sum(c * m[i] * m[j] for i, j, c in edges)
        elbo -= sum(p * math.log(p) for pair in q for p in pair if p > 0)
        converged = all(abs(s - before[i]) < tolerance for i, s in enumerate(m))
        product = {"type": "product", "factors": [{"type": "categorical", "p": p} for p in q]}
        state = {"q": product, "elbo": elbo, "iteration": iteration, "converged": converged}
        print(json.dumps({"done" if converged or iteration == max_iterations else "step": state}), flush=True)
        if converged:
            return


for request in map(json.loads, sys.stdin):
    if request["op"] == "describe":
        claims = ["monotone", "stationary", "exact_elbo", "deterministic"]
        print(json.dumps({"protocol": 1, "name": "template", "families": ["ising"], "claims": claims}), flush=True)
    else:
        fit(request["problem"], request["max_iterations"], request["tolerance"])
