"""A kernel that is called directly takes whatever holds numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import svmqp


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
@pytest.mark.parametrize(("width", "density"), [(3, 1), (30, 1), (30, 0.1), (2_000, 0.002)])
def test_the_rbf_kernel_computes_in_double_precision(container, dtype, width, density):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 256, (9, width)) * (rng.random((9, width)) < density)
    A, B = container(X[:4].astype(dtype)), container(X.astype(dtype))
    expected = np.exp(-1e-5 * cdist(X[:4], X, "sqeuclidean"))
    np.testing.assert_allclose(svmqp.RBF(1e-5)(A, B), expected, rtol=1e-13)
