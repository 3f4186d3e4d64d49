"""Ising models on a square grid."""

from dataclasses import dataclass

import numpy as np

from peers.measure import Array, Json


@dataclass(frozen=True)
class Grid:
    """The field at each site, and its couplings to the next site across and down, which are 0 at the border."""

    field: Array
    across: Array
    down: Array

    @classmethod
    def draw(cls, random: np.random.Generator, side: int, coupling: float) -> "Grid":
        """Draw a spin glass, with couplings uniform up to that size."""
        across, down = random.uniform(-coupling, coupling, (2, side, side))
        across[:, -1] = down[-1] = 0
        return cls(random.uniform(-0.5, 0.5, (side, side)), across, down)

    def problem(self) -> Json:
        """State it for vibench, with the sites in rows."""
        edges = [
            (i, i + step, coupling)
            for step, couplings in ((1, self.across), (len(self.field), self.down))
            for i, coupling in enumerate(couplings.ravel().tolist())
            if coupling
        ]
        return {"family": "ising", "field": self.field.ravel(), "edges": edges}
