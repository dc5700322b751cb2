import numba
import numpy as np
import pytest

from segcrf.lattice.vector import LANES, exp, largest, log, magnitude, read, sum_lanes, write


@numba.njit
def summarise(values, powers, sums, reaches):
    for row in range(len(values)):
        for column in range(0, values.shape[1], LANES):
            vector = read(values, (row, column))
            write(powers, (row, column), exp(vector))
            sums[row] += sum_lanes(exp(vector))
            reaches[row] = max(reaches[row], largest(magnitude(vector)))


def run(values):
    """The last row of the powers is a guard, which nothing may write to."""
    powers = np.full((len(values) + 1, values.shape[1]), -1.0)
    sums, reaches = np.zeros((2, len(values)))
    summarise(values, powers, sums, reaches)
    assert (powers[-1] == -1).all()
    return powers[:-1], sums, reaches


@pytest.mark.parametrize("width", [1, 7, 8, 9, LANES - 1, LANES, LANES + 1, 3 * LANES + 5])
def test_vectors_agree_with_numpy_for_any_width(width):
    values = np.random.default_rng(width).uniform(-700, 700, (500, width))
    powers, sums, reaches = run(values)
    np.testing.assert_allclose(powers, np.exp(values), rtol=1e-15)
    np.testing.assert_allclose(sums, np.exp(values).sum(axis=1), rtol=1e-14)
    np.testing.assert_array_equal(reaches, np.abs(values).max(axis=1))


def test_special_values():
    powers, _, reaches = run(np.array([[0.0], [-np.inf], [-1e300], [np.nan], [np.inf]]))
    np.testing.assert_array_equal(powers[:4, 0], [1, 0, 0, np.nan])
    np.testing.assert_array_equal(reaches, [0, 0, 1e300, np.inf, np.inf])


@numba.njit
def take_logarithms(values):
    for column in range(0, len(values), LANES):
        write(values, (column,), log(read(values, (column,))))
    return values


def test_logarithms_agree_with_numpy():
    random = np.random.default_rng(0)
    values = np.concatenate([np.exp(random.uniform(-700, 700, 999)), 1 + random.normal(size=999) * 1e-9, [1, 2**0.5]])
    np.testing.assert_allclose(take_logarithms(values.copy()), np.log(values), rtol=1e-15)
    np.testing.assert_array_equal(take_logarithms(np.array([0, np.inf, np.nan])), [-np.inf, np.inf, np.nan])
