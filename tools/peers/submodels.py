"""Every submodel of a regression, against R's BMS.

BMS has Zellner's g-prior, an intercept and an unknown noise σ; vibench has independent slabs and a known σ. On
centred predictors with X'X = n·I, and g = n, the prior is the slab N(0, σ²). So BMS's answer is ours averaged
over σ, which checks one against the other. Neither program makes use of the orthogonality.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np
from scipy.special import softmax

from peers.isolate import RowError
from peers.measure import Array, Json, Trial, agree
from peers.table import Line, compared

N, P = 200, 20


def problem(x: Array, y: Array, noise: float) -> Json:
    """State the regression at one σ."""
    return {"family": "spike_slab", "x": x, "y": y, "prior": {"inclusion": 0.5, "slab_sd": noise, "noise_sd": noise}}


def averaged_inclusion(trial: Trial, x: Array, y: Array) -> Array:
    """Integrate over log σ by the trapezoid rule. The flat intercept gives a factor of σ."""
    log_weights, inclusions = [], []
    for log_noise in np.arange(-0.7, 0.7, 0.04):
        with trial.vibench("problem", problem(x, y, float(np.exp(log_noise)))) as ours:
            posterior = ours.answer("truth")
        log_weights.append(posterior["log_z"] + log_noise)
        inclusions.append([included for _, included in posterior["marginals"]])
    return np.asarray(softmax(log_weights) @ np.array(inclusions))


def submodels(trial: Trial) -> list[Line]:
    """Time BMS once, since it takes half a minute."""
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(BMS)"], check=False).returncode:
        raise RowError("Install R and its package BMS: on Debian or Ubuntu, `apt-get install r-cran-bms`.")
    x = trial.random.normal(size=(N, P))
    x = np.sqrt(N) * np.linalg.qr(x - x.mean(axis=0)).Q
    y = x[:, :6] @ trial.random.normal(0, 0.3, 6) + trial.random.normal(size=N)
    y -= y.mean()
    data = trial.folder / "data.csv"
    np.savetxt(data, np.column_stack([y, x]), delimiter=",")
    output = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), data], text=True)
    version, wall, cpu, *inclusion = output.split()
    same = agree("inclusion probabilities", averaged_inclusion(trial, x, y), np.array(inclusion, float), 1e-7)
    note = f"BMS {version}, run once, on an orthogonal design, where its g-prior is our slab averaged over σ: {same}."
    with trial.vibench("problem", problem(x, y, 1)) as ours:
        times = float(cpu if trial.clock == "cpu" else wall), trial.best(lambda: ours.seconds("truth"))[0]
        line = compared("all 2²⁰ submodels with inclusion probabilities", "BMS", times, 100, note)
        return [line, *trial.two_threads("2²⁰ submodels", ours, "truth")]
