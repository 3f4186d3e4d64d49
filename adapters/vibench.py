"""The program's side of vibench's protocol, for adapters. It needs only the standard library.

Import it before any other library. From then on, whatever is printed goes to stderr, be it from
Python or from C, and only replies reach stdout.
"""

import argparse
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(2, 1)


class UnsupportedError(Exception):
    """The library cannot express the request, which vibench then skips."""


@dataclass
class Fit:
    """A request to fit a problem, with a clock that at first stands still."""

    problem: Json
    seed: int
    max_iterations: int
    tolerance: float
    _seconds: float = 0.0
    _running_since: float | None = None

    @contextmanager
    def clock(self, *, running: bool = True) -> Iterator[None]:
        """Count a block as solving time, or with running=False leave it out."""
        was_running = self._running_since is not None
        self.set_clock(running=running)
        try:
            yield
        finally:
            self.set_clock(running=was_running)

    def set_clock(self, *, running: bool) -> None:
        """Start or stop the clock."""
        now = time.perf_counter()
        if self._running_since is not None:
            self._seconds += now - self._running_since
        self._running_since = now if running else None

    def budget(self, default: int) -> int:
        """Give a library's default iterations, within the budget; with tolerance 0, the budget."""
        return self.max_iterations if self.tolerance == 0 else min(default, self.max_iterations)

    def step(self, state: Json) -> None:
        """Send a state on the way: q and, optionally, elbo and iteration. Stop the clock first."""
        _send({"step": self.timed(state)})

    def timed(self, state: Json) -> Json:
        """Add the solving time to a state."""
        return {**state, "seconds": self._seconds}


def product(factors: Iterable[Json]) -> Json:
    """Make a q of independent blocks, in the order of the problem's variables."""
    return {"type": "product", "factors": list(factors)}


def normals(means: Iterable[float], sds: Iterable[float]) -> Json:
    """Make a q of independent normals. Those of positive variables are over their logs."""
    return product({"type": "normal", "mean": m, "sd": s} for m, s in zip(means, sds, strict=True))


def per_coefficient(value: float | list[float], count: int) -> list[float]:
    """Spell out a prior's mean, sd or scale, which may be one number for all coefficients."""
    return value if isinstance(value, list) else [value] * count


def serve(
    name: str,
    *,
    families: Mapping[str, Callable[[Fit], Json]] | None = None,
    kl: Mapping[str, Callable[[Json, Json], float]] | None = None,
    claims: Sequence[str] = (),
) -> None:
    """Answer requests until stdin ends.

    A function in families returns the last state of its fit. One in kl takes two distributions
    of its type. On the command line, --claim puts a further claim to the test.
    """
    parser = argparse.ArgumentParser(description=f"Serve {name} to vibench's --exec.")
    parser.add_argument("--claim", action="append", default=[], help="a further claim; repeatable")
    claims = [*claims, *parser.parse_args().claim]
    families, kl = families or {}, kl or {}
    description = {"protocol": 1, "name": name, "families": [*families], "kl": [*kl], "claims": claims}
    for request in map(json.loads, sys.stdin.buffer):
        try:
            _send(description if request["op"] == "describe" else {"done": _answer(request, families, kl)})
        except UnsupportedError as reason:
            _send({"unsupported": str(reason)})
        except Exception as error:  # noqa: BLE001 - a library's failure is a result
            traceback.print_exc(limit=-1)
            _send({"failed": f"{type(error).__name__}: {error}"})


def _answer(
    request: Json,
    families: Mapping[str, Callable[[Fit], Json]],
    kl: Mapping[str, Callable[[Json, Json], float]],
) -> Json:
    match request:
        case {"op": "fit", "problem": {"family": family} as problem} if family in families:
            fit = Fit(problem, request["seed"], request["max_iterations"], request["tolerance"])
            return fit.timed(families[family](fit))
        case {"op": "kl", "p": p, "q": q} if p["type"] == q["type"] and p["type"] in kl:
            return {"kl": kl[p["type"]](p, q)}
    raise UnsupportedError(f"it serves only {', '.join([*families, *kl])}")


def _send(reply: Json) -> None:
    # Arrays and scalars of NumPy and JAX have tolist.
    print(json.dumps(reply, default=lambda array: array.tolist()), file=_replies, flush=True)
