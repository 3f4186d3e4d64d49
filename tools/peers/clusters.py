"""Gaussian mixtures and topic models, against scikit-learn."""

import warnings

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture

from peers.isolate import RowError
from peers.measure import Array, Json, Trial, agree
from peers.table import Line, compared


def mixture_parameters(q: Json) -> dict[str, Array]:
    """State our q as scikit-learn's attributes. Its covariance is the inverse of the mean precision."""
    weights, *components = q["factors"]
    mean, kappa, dof, scale = (
        np.array([c[key] for c in components]) for key in ("mean", "mean_precision", "dof", "scale")
    )
    precisions = dof[:, None, None] * scale
    return {
        "weight_concentration_": np.array(weights["alpha"]),
        "means_": mean,
        "mean_precision_": kappa,
        "degrees_of_freedom_": dof,
        "covariances_": np.linalg.inv(precisions),
        "precisions_cholesky_": np.linalg.cholesky(precisions),
    }


def continue_mixture(problem: Json, start: dict[str, Array], iterations: int) -> BayesianGaussianMixture:
    """Run scikit-learn from the parameters given."""
    prior = problem["prior"]
    model = BayesianGaussianMixture(
        n_components=problem["components"],
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=prior["concentration"],
        mean_prior=prior["mean"],
        mean_precision_prior=prior["mean_precision"],
        degrees_of_freedom_prior=prior["dof"],
        covariance_prior=prior["covariance"],
        reg_covar=0,
        tol=0,
        max_iter=iterations,
        warm_start=True,
    )
    vars(model).update(start, converged_=False, lower_bound_=-np.inf)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(problem["x"])


def mixture(trial: Trial, d: int, k: int, many: int, target: float) -> list[Line]:
    """Time the same iterations on both sides: scikit-learn starts from our first."""
    n, few, random = 100_000, 2, trial.random
    x = random.normal(0, 4 / np.sqrt(d), (k, d))[random.integers(k, size=n)] + random.normal(size=(n, d))
    prior = {"concentration": 1, "mean": np.zeros(d), "mean_precision": 0.1, "dof": d + 2, "covariance": np.eye(d)}
    problem = {"family": "gaussian_mixture", "x": x, "components": k, "prior": prior}
    with trial.vibench("problem", problem) as ours:
        start, end = (mixture_parameters(ours.answer("fit", algorithm="cavi", iterations=i)["q"]) for i in (1, 1 + few))
        peer, keys = continue_mixture(problem, start, few), ("means_", "covariances_")
        same = ", ".join(agree(key.rstrip("_"), end[key], getattr(peer, key), 1e-7) for key in keys)
        times = trial.race_iterations(
            lambda i: trial.seconds(lambda: continue_mixture(problem, start, i)),
            lambda i: ours.iterate("cavi")(1 + i),
            few,
            many,
        )
        work = f"mixture iteration, n = 1e5, d = {d}, K = {k}"
        line = compared(work, "scikit-learn", times, target, f"After {few} iterations from the same q: {same}.")
        return [line, *trial.two_threads(work, ours, "fit", few, algorithm="cavi", iterations=3 * many)]


def mixture2(trial: Trial) -> list[Line]:
    """Time a mixture in the plane."""
    return mixture(trial, d=2, k=8, many=42, target=10)


def mixture16(trial: Trial) -> list[Line]:
    """Time a mixture in which the matrix products dominate."""
    return mixture(trial, d=16, k=16, many=14, target=3)


def lda(trial: Trial) -> list[Line]:
    """Time scikit-learn's default ten iterations, and as many of ours as reach their ELBO."""
    documents, length, words, topics, alpha, eta, passes, random = 2000, 100, 2000, 20, 0.1, 0.05, 10, trial.random
    frequencies = random.dirichlet([alpha] * topics, documents) @ random.dirichlet([eta] * words, topics)
    dense = random.multinomial(length, frequencies)
    counts = csr_matrix(dense, dtype=float)
    problem = {
        "family": "lda",
        "documents": [np.repeat(np.arange(words), row) for row in dense],
        "vocabulary": words,
        "topics": topics,
        "prior": {"alpha": alpha, "eta": eta},
    }

    def fit() -> LatentDirichletAllocation:
        # These settings make partial_fit the batch method, without the pass in which fit scores its result.
        batch = {"learning_decay": 0, "batch_size": documents, "total_samples": documents}
        model = LatentDirichletAllocation(
            topics, doc_topic_prior=alpha, topic_word_prior=eta, random_state=trial.seed, **batch
        )
        for _ in range(passes):
            model.partial_fit(counts)
        return model

    peer = fit()
    factors = [{"type": "dirichlet", "alpha": a} for a in (*peer.components_, *peer.transform(counts, normalize=False))]
    with trial.vibench("problem", problem) as ours:
        goal = ours.answer("score", q={"type": "product", "factors": factors})
        same = agree("the two figures for its ELBO are", goal, peer.score(counts), 1e-8 * abs(goal))
        for iterations in (1, 2, 3, 5, 8, 12, 20, 30, 50, 100, 200):
            if (reached := ours.answer("fit", algorithm="cavi", iterations=iterations)["elbo"]) >= goal:
                break
        else:
            raise RowError(f"cavi ends at an ELBO of {reached:.0f}, below scikit-learn's {goal:.0f}")
        times = trial.race(lambda: trial.seconds(fit), lambda: ours.iterate("cavi")(iterations))
        note = (
            f"{length} tokens a document, {words} words. scikit-learn's default {passes} batch iterations reach "
            f"{goal:.0f} ({same}); `cavi`, start included, reaches {reached:.0f} at iteration {iterations}."
        )
        line = compared("LDA, 2,000 documents, 20 topics, to the same ELBO", "scikit-learn", times, 3, note)
        return [line, *trial.two_threads("LDA, 20 iterations", ours, "fit", algorithm="cavi", iterations=20)]
