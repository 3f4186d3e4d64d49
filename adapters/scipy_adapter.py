"""SciPy's KL between categorical distributions, the only one that it has.

vibench verify --exec "python3 adapters/scipy_adapter.py"
"""

import vibench
from vibench import Json

from scipy.stats import entropy


def categorical(p: Json, q: Json) -> float:
    """Given a second argument, entropy normalises both and sums rel_entr, in nats."""
    return float(entropy(p["p"], q["p"]))


if __name__ == "__main__":
    vibench.serve("scipy", kl={"categorical": categorical}, claims=["deterministic"])
