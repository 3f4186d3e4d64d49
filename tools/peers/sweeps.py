"""Sweeps of coordinate ascent, against NumPy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from peers.grid import Grid
from peers.measure import Array, Trial, agree, per_iteration
from peers.table import Line, compared

FEW, MANY = 10, 160


@dataclass
class Checkerboard:
    """Mean field on a grid of even side, held as four sublattices so that no operand is strided."""

    grid: Grid

    def sweeps(self, count: int) -> Array:
        """Sweep the black sites and then the white, with no allocation, and give the means."""
        field, across, down = self.grid.field, self.grid.across, self.grid.down
        half, order = len(field) // 2, ((0, 0), (1, 1), (0, 1), (1, 0))
        size = half * half
        # Each sublattice is flat, with a margin. What wraps around a row meets a coupling of 0.
        padded = np.zeros((2, 2, size + 2 * half))

        def means(a: int, b: int) -> Array:
            start = half + a // 2 * half + b // 2
            return padded[a % 2, b % 2, start : start + size]

        bonds = {(0, 1): across, (0, -1): np.roll(across, 1, 1), (1, 0): down, (-1, 0): np.roll(down, 1, 0)}
        plan = [
            (
                means(a, b),
                field[a::2, b::2].ravel(),
                [(j[a::2, b::2].ravel(), means(a + y, b + x)) for (y, x), j in bonds.items()],
            )
            for a, b in order
        ]
        term = np.empty(size)
        for _ in range(count):
            for own, bias, neighbours in plan:
                total = bias
                for coupling, other in neighbours:
                    total = np.add(total, np.multiply(coupling, other, out=term), out=own)
                np.tanh(own, out=own)
        m = np.empty_like(field)
        for a, b in order:
            m[a::2, b::2] = means(a, b).reshape(half, half)
        return m


def ising_sweep(trial: Trial) -> list[Line]:
    """Sweep a million spins. Couplings below 1/4 leave one fixed point, which both sides must reach."""
    grid = Grid.draw(trial.random, 1000, 0.25)
    peer = Checkerboard(grid)
    with trial.vibench("problem", grid.problem()) as ours:
        times = trial.race_iterations(lambda n: trial.seconds(lambda: peer.sweeps(n)), ours.iterate("cavi"), FEW, MANY)
        factors = ours.answer("fit", algorithm="cavi", iterations=MANY)["q"]["factors"]
        same = agree("means", [f["p"][1] - f["p"][0] for f in factors], peer.sweeps(MANY).ravel(), 1e-9)
        note = f"NumPy works in place on contiguous sublattices; vibench takes any graph, and sums its gain: {same}."
        line = compared("mean-field sweep, 1000×1000 Ising", "NumPy, checkerboard order", times, 2, note)
        return [line, *trial.two_threads("Ising sweep", ours, "fit", FEW, algorithm="cavi", iterations=MANY)]


def spike_slab_sweep(trial: Trial) -> list[Line]:
    """Compare a sweep with one product that reads the same matrix, which is the least that a sweep must do."""
    n, p, effects, inclusion = 1000, 5000, 10, 0.002
    x = trial.random.normal(size=(n, p))
    y = x[:, trial.random.choice(p, effects, replace=False)] @ trial.random.normal(size=effects) + trial.random.normal(
        size=n
    )
    problem = {"family": "spike_slab", "x": x, "y": y, "prior": {"inclusion": inclusion, "slab_sd": 1, "noise_sd": 1}}
    by_columns = np.asfortranarray(x)
    with trial.vibench("problem", problem) as ours:
        sweeps = ours.iterate("cavi")
        rows, columns, short, long = trial.best(
            lambda: trial.seconds(lambda: [x.T @ y for _ in range(MANY - FEW)]),
            lambda: trial.seconds(lambda: [by_columns.T @ y for _ in range(MANY - FEW)]),
            lambda: sweeps(FEW),
            lambda: sweeps(MANY),
        )
        factors = ours.answer("fit", algorithm="cavi", iterations=MANY)["q"]["factors"]
    included, slab = (np.array([f[key] for f in factors]) for key in ("inclusion", "mean"))
    squares, b = (x * x).sum(axis=0), included * slab
    target = (x.T @ (y - x @ b) + squares * b) / (squares + 1)
    odds = logit(inclusion) + ((squares + 1) * target**2 - np.log1p(squares)) / 2
    same = agree("the fixed point that NumPy's product gives", [slab, included], [target, expit(odds)], 1e-6)
    note = f"The target is 1.5 times the product's time, in the faster of its two layouts. The sweeps reach {same}."
    times = min(rows, columns) / (MANY - FEW), per_iteration(short, long, MANY - FEW)
    return [compared("spike-and-slab sweep, n = 1000, p = 5000", "NumPy `x.T @ r`", times, 1 / 1.5, note)]
