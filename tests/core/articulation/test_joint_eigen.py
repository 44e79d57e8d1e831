import numpy as np
import pytest

from perception_core.articulation.joints.eigen import eigen


@pytest.mark.parametrize(
    "spectrum", [(1, 2, 3), (0, 0, 0), (0, 0, 1), (2, 2, 2), (1e-12, 1e-6, 1), (1e-24, 1e-24, 1e-12)]
)
def test_it_recovers_the_values_in_order_with_orthonormal_vectors(spectrum):
    random, tolerance = np.random.default_rng(0), 1e-14 * max(spectrum)
    for frame in [np.eye(3)[::-1], *np.linalg.qr(random.normal(size=(50, 3, 3)))[0]]:
        matrix = frame * spectrum @ frame.T
        values, vectors = eigen(matrix.copy())
        np.testing.assert_allclose(values, spectrum, rtol=0, atol=tolerance)
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(3), atol=1e-14)
        np.testing.assert_allclose(vectors.T * values @ vectors, matrix, rtol=0, atol=tolerance)
