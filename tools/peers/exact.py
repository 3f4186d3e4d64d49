"""log Z and all marginals of discrete models, against pyAgrum and a transfer matrix."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pyagrum as gum

from peers.grid import Grid
from peers.isolate import RowError, isolated
from peers.measure import Array, Json, Trial, agree
from peers.table import Line, compared, verdict

Factor = tuple[list[int], Array]  # a scope, and a table with an axis for each of its variables

PEER_SECONDS, PEER_GB = 15, 6  # pyAgrum's limits on each file
GRID_GB = 2


@dataclass
class Inference:
    """A pyAgrum engine on a model that is already built, with the result of its last run."""

    engine: Callable[[Any], Any]
    model: Any
    evidence: dict[int, int]
    z: float = math.nan
    marginals: tuple[Any, ...] = ()

    def run(self) -> None:
        """Triangulate, pass the messages, and read off Z and every marginal."""
        inference = self.engine(self.model)
        inference.setNumberOfThreads(1)
        inference.setEvidence(self.evidence)
        inference.makeInference()
        self.z = inference.evidenceProbability()
        self.marginals = tuple(inference.posterior(i) for i in range(self.model.size()))

    def answer(self) -> tuple[float, Array]:
        """Give log Z, and the marginals end to end."""
        marginals = np.concatenate([marginal.toarray() for marginal in self.marginals])
        if not (0 < self.z < math.inf and np.isfinite(marginals).all()):
            raise RowError(f"Z = {self.z}")
        return math.log(self.z), marginals


def with_variables(model: Any, cardinalities: list[int]) -> Any:  # noqa: ANN401 - pyAgrum has no types
    """Add variables that are named by their numbers."""
    for i, states in enumerate(cardinalities):
        model.add(gum.RangeVariable(str(i), "", 0, states - 1))
    return model


def multiply(tensor: Any, factor: Factor) -> None:  # noqa: ANN401
    """Multiply a pyAgrum table, whose first variable is the fastest, by a factor of the same scope."""
    scope, table = factor
    axes = [scope.index(int(name)) for name in reversed(tensor.names)]
    tensor.fillWith((tensor.toarray() * table.transpose(axes)).ravel().tolist())


def random_field(cardinalities: list[int], factors: list[Factor], evidence: dict[int, int]) -> Inference:
    """Build a Markov random field. It takes one factor for each scope."""
    model = with_variables(gum.MarkovRandomField(), cardinalities)
    tensors: dict[frozenset[int], Any] = {}
    model.beginTopologyTransformation()
    for scope, table in factors:
        if frozenset(scope) not in tensors:
            tensors[frozenset(scope)] = model.addFactor([str(i) for i in scope]).fillWith(1)
        multiply(tensors[frozenset(scope)], (scope, table))
    model.endTopologyTransformation()
    return Inference(gum.ShaferShenoyMRFInference, model, evidence)


def bayesian_network(cardinalities: list[int], factors: list[Factor]) -> list[Inference]:
    """Build a network from tables that have the child last, for each of pyAgrum's junction tree engines."""
    model = with_variables(gum.BayesNet(), cardinalities)
    for scope, table in factors:
        for parent in scope[:-1]:
            model.addArc(parent, scope[-1])
        multiply(model.cpt(scope[-1]).fillWith(1), (scope, table))
    return [Inference(engine, model, {}) for engine in (gum.LazyPropagation, gum.ShaferShenoyInference)]


def check(ours: Json, theirs: tuple[float, Array], tolerance: float) -> str:
    """Compare log Z and the marginals."""
    log_z = agree("log Z", ours["log_z"], theirs[0], tolerance)
    return f"{log_z}, {agree('marginals', np.concatenate(ours['marginals']), theirs[1], tolerance)}"


def grid16(trial: Trial) -> list[Line]:
    """Solve a grid that pyAgrum can."""
    problem, spins = Grid.draw(trial.random, 16, 1).problem(), np.array([-1.0, 1.0])
    factors = [([i], np.exp(h * spins)) for i, h in enumerate(problem["field"])]
    factors += [([i, j], np.exp(coupling * np.outer(spins, spins))) for i, j, coupling in problem["edges"]]
    peer = random_field([2] * len(problem["field"]), factors, {})
    with trial.vibench("problem", problem) as ours:
        times = trial.race(lambda: trial.seconds(peer.run), lambda: ours.seconds("truth"))
        note = f"Shafer-Shenoy, with the model already built: {check(ours.answer('truth'), peer.answer(), 1e-9)}."
    return [compared("log Z and all marginals, 16×16 Ising", "pyAgrum", times, 5, note)]


def solve_file(trial: Trial, problem: Json, *, directed: bool) -> tuple[float, tuple[float, Array]]:
    """Give pyAgrum's best time and its answer. A slow file is run once, to stay within the limit."""
    sizes = problem["cardinalities"]
    factors = [(f["scope"], np.reshape(f["table"], [sizes[i] for i in f["scope"]])) for f in problem["factors"]]
    evidence = dict(problem.get("evidence") or [])
    peers = bayesian_network(sizes, factors) if directed else [random_field(sizes, factors, evidence)]
    times = [trial.seconds(peers[0].run)]
    answer = peers[0].answer()
    if times[0] * trial.repeats * len(peers) < PEER_SECONDS / 3:
        times += trial.best(*(partial(trial.seconds, peer.run) for peer in peers))
    return min(times), answer


def race_file(trial: Trial, path: Path) -> tuple[float, float] | str:
    """Give both times, or say why pyAgrum has none. It gets the model as vibench read it."""
    with trial.vibench("problem", path, *path.parent.glob(f"{path.name}.evid")) as ours:
        problem = ours.answer("show")
        try:
            seconds, theirs = isolated(
                lambda: solve_file(trial, problem, directed=path.suffix == ".bif"), PEER_SECONDS, PEER_GB * 10**9
            )
        except RowError as error:
            try:
                ours.seconds("truth")
            except RowError:
                return f"{error}; vibench refuses it too"
            return str(error)
        try:
            check(ours.answer("truth"), theirs, 1e-6)  # The rows of a BIF table may sum to 1 only within 1e-7.
        except RowError as error:
            raise RowError(f"{path.name}: {error}") from None
        return seconds, trial.best(lambda: ours.seconds("truth"))[0]


def files(trial: Trial) -> list[Line]:
    """Solve the public networks."""
    work, data = "the same on the UAI and BIF files, geometric mean", os.environ.get("VIBENCH_DATA")
    paths = sorted(path for kind in ("uai", "bif") for path in Path(data, kind).glob(f"*.{kind}")) if data else []
    if not paths:
        return [Line(work, "pyAgrum", result="skipped", note="Set VIBENCH_DATA to a folder with uai/ and bif/ in it.")]
    results = {path.name: race_file(trial, path) for path in paths}
    solved = {name: times for name, times in results.items() if not isinstance(times, str)}
    failures = ", ".join(f"{name} ({cause})" for name, cause in results.items() if isinstance(cause, str))
    if not solved:
        raise RowError(f"pyAgrum solved no file: {failures}")
    ratios = sorted((theirs / ours, name) for name, (theirs, ours) in solved.items())
    note = (
        f"Over the {len(solved)} of {len(paths)} files that pyAgrum solves in {PEER_SECONDS} s and {PEER_GB} GB, "
        f"with the faster of its two engines on BIF; all agree within 1e-6. Ratios run from {ratios[0][0]:.1f}× "
        f"({ratios[0][1]}) to {ratios[-1][0]:.0f}× ({ratios[-1][1]}). It fails on: {failures or 'none'}."
    )
    theirs, ours = (geometric_mean(side) for side in zip(*solved.values(), strict=True))
    return [compared(work, "pyAgrum", (theirs, ours), 3, note)]


def transfer_matrix(grid: Grid) -> float:
    """Find log Z a site at a time, over the states of the last row's worth of spins.

    The oldest spin is the slowest axis and the newest the fastest, so a site is two products of a tall matrix
    and a 2×2 one. The spins above the grid are free, and each doubles Z.
    """
    side, spins = len(grid.field), np.array([-1.0, 1.0])
    weights, spare, log_z = np.ones(2**side), np.empty(2**side), -side * math.log(2)
    for i in range(side):
        for j in range(side):
            before, after = weights.reshape(2, -1, 2), spare.reshape(-1, 4)
            # By the spin above, the spin to the left, and the new spin. Index -1 is the border's zero.
            fields = grid.field[i, j] + grid.down[i - 1, j] * spins[:, None] + grid.across[i, j - 1] * spins
            site = np.exp(fields[:, :, None] * spins)
            for left in range(2):
                np.matmul(before[:, :, left].T, site[:, left], out=after[:, 2 * left : 2 * left + 2])
            weights, spare = spare, weights
        total = weights.sum()
        weights /= total
        log_z += math.log(total)
    return log_z


def grid20(trial: Trial) -> list[Line]:
    """Solve a grid on which pyAgrum runs out of memory."""
    grid, work = Grid.draw(trial.random, 20, 1), "log Z and all marginals, 20×20 Ising"
    with trial.vibench("problem", grid.problem()) as ours:
        same = agree("log Z", ours.answer("truth")["log_z"], transfer_matrix(grid), 1e-9)
        note = f"The peer gives no marginals: {same}."
        peak = ours.peak_bytes()
        times = trial.race(lambda: trial.seconds(lambda: transfer_matrix(grid)), lambda: ours.seconds("truth"))
        lines = [compared(work, "NumPy transfer matrix, log Z alone", times, 1, note)]
        if peak is not None:
            met = verdict(met=peak <= GRID_GB * 1e9)
            lines.append(Line("the same, peak memory", ours=f"{peak / 1e6:.0f} MB", target=f"{GRID_GB} GB", result=met))
        return lines + trial.two_threads("20×20 Ising", ours, "truth")
