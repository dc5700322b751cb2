import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf.matrices import multiply, pack


@settings(max_examples=60)
@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 2), st.integers(1, 3), st.integers(1, 20), st.booleans())
def test_a_product_is_numpys_and_does_not_depend_on_the_other_rows(width, outputs, radius, dilation, count, biased):
    random = np.random.default_rng(0)
    source = random.normal(size=(count + radius * dilation, width)).astype(np.float32)
    weight = random.normal(size=(outputs, (2 * radius + 1) * width)).astype(np.float32)
    bias = random.normal(size=outputs).astype(np.float32) * biased
    rows, panels = random.permutation(count), pack(weight, bias if biased else None)

    windows = source[rows[:, None] + np.arange(-radius, radius + 1) * dilation].reshape(count, -1)
    result = multiply(source, rows, panels, dilation)[:count, :outputs]
    np.testing.assert_allclose(result, windows @ weight.T + bias, atol=1e-3)
    assert result[-1].tolist() == multiply(source, rows[-1:], panels, dilation)[0, :outputs].tolist()
