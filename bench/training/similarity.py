"""How alike two data sets are, by the m-PhOeNIX paper's measures. docs/suites.md defines them."""

import numpy as np

BINS = 100


def similarity(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """Both are shaped (sample, time, channel, *space)."""
    first, second = first.astype(float), second.astype(float)
    span = min(first.min(), second.min()), max(first.max(), second.max())
    counts = [np.histogram(values, BINS, span)[0] for values in (first, second)]
    p, q = (count / count.sum() for count in counts)
    # Half a value in each bin keeps the divergence finite.
    smooth_p, smooth_q = ((count + 0.5) / (count + 0.5).sum() for count in counts)
    ours, theirs = _features(first), _features(second)
    gap = ours.mean(0) - theirs.mean(0)
    pooled = (np.cov(ours.T, bias=True) + np.cov(theirs.T, bias=True)) / 2
    measures = {
        "jaccard_distance": 1 - np.minimum(p, q).sum() / np.maximum(p, q).sum(),
        "kl_divergence": (smooth_p * np.log(smooth_p / smooth_q)).sum(),
        "mahalanobis_distance": np.sqrt(max(0, gap @ np.linalg.pinv(pooled) @ gap)),
    }
    norms = np.linalg.norm(first) * np.linalg.norm(second)
    if first.shape == second.shape and norms:
        measures["cosine_similarity"] = np.vdot(first, second) / norms
    return {name: float(value) for name, value in measures.items()}


def _features(fields: np.ndarray) -> np.ndarray:
    """Return each sample's mean and deviation, and the size of its steps in space and in time."""
    steps = [np.diff(fields, axis=axis) for axis in (-1, 1) if fields.shape[axis] > 1]
    values, *changes = (array.reshape(len(array), -1) for array in (fields, *steps))
    sizes = [np.sqrt(np.square(change).mean(1)) for change in changes]
    return np.stack([values.mean(1), values.std(1), *sizes], axis=1)
