import numpy as np
import pytest

from bench.training.similarity import similarity


def test_similarity_by_hand():
    first = np.array([0.0, 0, 0, 1]).reshape(4, 1, 1, 1).repeat(2, axis=3)
    assert similarity(first, first) == pytest.approx(
        {
            "cosine_similarity": 1,
            "jaccard_distance": 0,
            "kl_divergence": 0,
            "mahalanobis_distance": 0,
        }
    )
    # The histograms are (3/4, 1/4) and (1/4, 3/4). The means differ by 1/2; the variance is 3/16.
    assert similarity(first, 1 - first) == pytest.approx(
        {
            "cosine_similarity": 0,
            "jaccard_distance": 1 - 0.5 / 1.5,
            "kl_divergence": (6.5 - 2.5) / 58 * np.log(6.5 / 2.5),
            "mahalanobis_distance": 0.5 / np.sqrt(3 / 16),
        }
    )
