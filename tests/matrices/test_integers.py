import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llvmlite import binding, ir

from segcrf.matrices import add_layer, quantise
from segcrf.matrices.processor import DOT, DOTS, FEATURES


def apply(source, rows, linear, outputs, dilation):
    result = np.zeros((len(rows), outputs), np.float32)
    add_layer(result, np.arange(len(rows)), source, rows, linear, 0, dilation, (-np.inf, np.inf))
    return result


def check_whole_numbers(width, outputs, radius, dilation, count):
    """Inputs with steps of 1, and weights that reach 127, lose nothing to rounding. Rows of extremes would saturate."""
    random = np.random.default_rng(0)
    lowest = -random.integers(0, 256, width)
    source = lowest + random.integers(-20, 276, (count + radius * dilation, width))
    source[:2] = lowest + 255
    weight = random.integers(-127, 128, (outputs, (2 * radius + 1) * width))
    weight[:, 0], weight[0] = -127, 127
    bias, rows = random.integers(-9, 9, outputs), random.permutation(count)
    linear = quantise(weight[None] * 1.0, bias[None] * 1.0, np.array([[lowest, lowest + 255]], float))

    windows = source.clip(lowest, lowest + 255)[rows[:, None] + np.arange(-radius, radius + 1) * dilation]
    expected = windows.reshape(count, -1) @ weight.T + bias
    assert apply(source.astype(np.float32), rows, linear, outputs, dilation).tolist() == expected.tolist()


@settings(max_examples=60)
@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 2), st.integers(1, 3), st.integers(1, 60))
def test_sums_are_exact_and_inputs_are_clipped_to_their_range(width, outputs, radius, dilation, count):
    check_whole_numbers(width, outputs, radius, dilation, count)


def test_rounding_is_small_whatever_the_scale_of_each_input():
    random, scales = np.random.default_rng(0), np.geomspace(1e-4, 1e4, 40)
    source = (random.normal(1, 1, (50, 40)) * scales).astype(np.float32)
    source[7], source[:, 3] = 0, 0
    weight, bias = random.normal(size=(1, 9, 40)) / scales, random.normal(size=(1, 9))
    linear = quantise(weight, bias, np.array([[source.min(0), source.max(0)]], float))
    result, expected = apply(source, np.arange(50), linear, 9, 1), source @ weight[0].T + bias
    assert np.abs(result - expected).max() < 0.03 * expected.std()
    assert result[7].tolist() == bias[0].astype(np.float32).tolist()


@pytest.mark.parametrize(
    ("name", "features", "dot"),
    [
        ("haswell", "+avx2,+fma", DOTS["avx2"]),
        ("skylake-avx512", "+avx512f,+avx512bw", DOTS["avx512bw"]),
        ("generic", "", None),
    ],
)
def test_lesser_processors_give_the_same_sums(name, features, dot):
    if dot == DOT or not FEATURES.issuperset(features.replace("+", "").split(",") if features else ()):
        pytest.skip("this processor is that one, or lacks its instructions")
    check = f"assert DOT.name == {dot and dot.name!r}; check_whole_numbers(45, 37, 1, 2, 53)"
    environment = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", f"from {__name__} import *; {check}"], env=environment, check=True)


@pytest.mark.parametrize(
    ("feature", "machine", "instruction"),
    [("dotprod", "aarch64", "sdot"), ("avxvnni", "x86_64", "vpdpbusd"), ("avx512vnni", "x86_64", "vpdpbusd")],
)
def test_each_dot_product_compiles_to_its_instruction(feature, machine, instruction):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    dot, module = DOTS[feature], ir.Module()
    vector = ir.VectorType(ir.IntType(32), dot.lanes)
    function = ir.Function(module, ir.FunctionType(vector, [vector] * 3), "dot")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(dot.emit(builder, *function.args))
    target = binding.Target.from_triple(f"{machine}-linux-gnu").create_target_machine(features=f"+{feature}")
    assert instruction in target.emit_assembly(binding.parse_assembly(str(module)))
