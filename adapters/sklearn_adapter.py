"""scikit-learn's BayesianGaussianMixture and LatentDirichletAllocation.

vibench report mixture lda --exec "python3 adapters/sklearn_adapter.py"
"""

import vibench
from vibench import Fit, Json

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture


def trace(fit: Fit, model: object, method: str, state: Callable[[Any], Json]) -> None:
    """Send a step, off the clock, after each call of a method that runs once an iteration.

    scikit-learn has no public hook for this. Without the method, only the trace is lost.
    """
    original = getattr(model, method, None)
    if original is None:
        return

    def traced(*args: object, **kwargs: object) -> object:
        result = original(*args, **kwargs)
        with fit.clock(running=False):
            fit.step(state(result))
        return result

    setattr(model, method, traced)


def fit_mixture(fit: Fit) -> Json:
    """Fit with the request's budget and tolerance: tol, too, is a change of the bound in nats."""
    x, components, prior = np.array(fit.problem["x"], float), fit.problem["components"], fit.problem["prior"]
    if len(x) < max(2, components):
        raise vibench.UnsupportedError("scikit-learn wants two points, and as many as there are components")
    model = BayesianGaussianMixture(
        n_components=components,
        weight_concentration_prior_type="dirichlet_distribution",  # The default breaks a stick.
        weight_concentration_prior=prior["concentration"],
        mean_prior=prior["mean"],
        mean_precision_prior=prior["mean_precision"],
        degrees_of_freedom_prior=prior["dof"],
        covariance_prior=prior["covariance"],  # The inverse of the Wishart's scale, in both.
        max_iter=fit.max_iterations,
        tol=fit.tolerance,
        random_state=fit.seed,
    )

    def state(lower_bound: float) -> Json:
        # precisions_cholesky_ is a factor of the mean precision, which is dof times the scale.
        components = (
            {"type": "normal_wishart", "mean": m, "mean_precision": k, "dof": dof, "scale": f @ f.T / dof}
            for m, k, dof, f in zip(
                model.means_, model.mean_precision_, model.degrees_of_freedom_, model.precisions_cholesky_, strict=True
            )
        )
        weights = {"type": "dirichlet", "alpha": model.weight_concentration_}
        return {"q": vibench.product([weights, *components]), "elbo": lower_bound}

    trace(fit, model, "_compute_lower_bound", state)
    with fit.clock():
        model.fit(x)
    return {**state(model.lower_bound_), "iteration": model.n_iter_, "converged": model.converged_}


def fit_lda(fit: Fit) -> Json:
    """Fit by the default batch method, which has no test of convergence."""
    documents, prior = fit.problem["documents"], fit.problem["prior"]
    words = [word for document in documents for word in document]
    if max(prior["alpha"], prior["eta"]) > 1:
        raise vibench.UnsupportedError("scikit-learn wants alpha and eta of at most 1")
    if not words:
        raise vibench.UnsupportedError("scikit-learn divides by the number of tokens")
    rows = [row for row, document in enumerate(documents) for _ in document]
    counts = csr_matrix((np.ones(len(words)), (rows, words)), shape=(len(documents), fit.problem["vocabulary"]))
    model = LatentDirichletAllocation(
        fit.problem["topics"], doc_topic_prior=prior["alpha"], topic_word_prior=prior["eta"], random_state=fit.seed
    )
    model.max_iter = fit.budget(model.max_iter)

    def state(_: object = None) -> Json:
        # The model keeps only the topics; transform finds the documents' Dirichlets from them.
        alphas = [*model.components_, *model.transform(counts, normalize=False)]
        return {"q": vibench.product({"type": "dirichlet", "alpha": a} for a in alphas), "elbo": model.score(counts)}

    trace(fit, model, "_em_step", state)
    with fit.clock():
        model.fit(counts)
    return {**state(), "iteration": model.n_iter_}


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    vibench.serve("scikit-learn", families={"gaussian_mixture": fit_mixture, "lda": fit_lda}, claims=["deterministic"])
