"""The GPU's kernels through the public layers: against enumeration, and beyond its reach against the CPU's."""

import copy
import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.compat import CRF
from segcrf.crf import Lattice, SpanCRF
from segcrf.crf.backends import backend_for
from segcrf.lattice import LabelCodec
from tests.crf.test_contract import any_paths, cases, each_kind
from tests.lattice.enumeration import generators, log_sum, normalised, segmentations

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN slice")  # From the interpreter, on rows that are skipped.

CLOSE = {"rtol": 1e-5, "atol": 1e-5, "check_device": False, "check_dtype": False, "equal_nan": True}


def leaves(tensors, device="cpu", dtype=None):
    return [tensor.detach().to(device, dtype).requires_grad_() for tensor in tensors]


def with_gradients(values, inputs):
    weights = torch.arange(1.0, values.numel() + 1).view(values.shape).to(values)
    return values, *torch.autograd.grad(values, inputs, weights, materialize_grads=True)


def enumerated(case):
    """Each item's paths, with their scores in float32's rounding of the inputs, as float64 tensors to differentiate."""
    inputs = leaves(leaves(case.inputs, dtype=torch.float32), dtype=torch.float64)
    batch, tokens, _, labels = inputs[0].shape
    shapes = inputs[0].shape, (batch, tokens, labels, labels), (batch, labels), (batch, labels)
    parts = [each.expand(shape) for each, shape in zip(inputs, shapes, strict=True)]
    values = torch.cat([*(part.flatten() for part in parts), torch.zeros(1)])
    offsets = np.cumsum([0, *map(math.prod, shapes)])
    scores, transitions, start, end = (
        offset + np.arange(math.prod(shape)).reshape(shape) for offset, shape in zip(offsets, shapes, strict=False)
    )

    def places(item, path):
        used = [scores[item, first, last - first - 1, label] for first, last, label in path]
        used += [transitions[item, right[0], left[2], right[2]] for left, right in pairwise(path)]
        used += [start[item, path[0][2]], end[item, path[-1][2]]] if path else []
        return used + [-1] * (2 * tokens + 1 - len(used))

    tables = [np.array([places(item, path) for path in paths], int) for item, paths in enumerate(case.paths)]
    return inputs, [values[table.reshape(-1, 2 * tokens + 1)].sum(1) for table in tables]


@each_kind
@settings(max_examples=12, phases=[Phase.generate])  # In the interpreter, shrinking a failure takes minutes.
@given(data=st.data(), generator=generators)
def test_every_query_and_gradient_against_enumeration(on_gpu, kind, data, generator):
    case = data.draw(cases(*kind, legal=data.draw(st.booleans()), longest=5))
    exact, scored = enumerated(case)
    totals = torch.stack([each.logsumexp(0) for each in scored])
    with on_gpu() as device:
        inputs = leaves(case.inputs, device, torch.float32)
        lengths = torch.tensor(case.lengths, device=device)
        lattice = Lattice(*inputs[:2], lengths, start=inputs[2], end=inputs[3]).constrain(case.allowed)
        found = lattice.log_partition()
        expected = totals, *torch.autograd.grad(totals.sum(), exact, retain_graph=True)
        gradients = torch.autograd.grad(found.sum(), inputs, retain_graph=True)
        torch.testing.assert_close((found, *gradients), expected, **CLOSE)
        if not all(case.paths):
            with pytest.raises(SegcrfError, match=f"Item {case.paths.index({})} has no legal path"):
                lattice.best()
            return

        def scores_of(chosen):
            triples = zip(scored, case.paths, chosen, strict=True)
            return torch.stack([scores[list(paths).index(tuple(path))] for scores, paths, path in triples])

        chosen = any_paths(case, generator)
        expected = with_gradients(scores_of(chosen) - totals, exact)
        torch.testing.assert_close(with_gradients(lattice.log_prob(chosen), inputs), expected, **CLOSE)
        assert scores_of(lattice.best()).tolist() == pytest.approx([each.max().item() for each in scored], abs=1e-9)


def assert_as_on_the_cpu(on_gpu, tensors, lengths):
    def results(device):
        inputs = leaves(tensors, device)
        lattice = Lattice(*inputs[:2], lengths, start=inputs[2], end=inputs[3])
        best = lattice.best()
        return best, with_gradients(lattice.log_partition(), inputs), with_gradients(lattice.log_prob(best), inputs)

    expected = results("cpu")
    with on_gpu() as device:
        torch.testing.assert_close(results(device), expected, **CLOSE)


@pytest.mark.parametrize(
    ("tokens", "max_length", "labels", "varying"), [(7, 1, 45, False), (3, 1, 128, True), (12, 5, 17, False)]
)
def test_sizes_that_fill_many_warps_or_go_round_the_window(on_gpu, tokens, max_length, labels, varying):
    shapes = (1, tokens, max_length, labels), (1, tokens) * varying + (labels, labels), (labels,), (labels,)
    assert_as_on_the_cpu(on_gpu, list(map(torch.randn, shapes)), [tokens])


@pytest.mark.parametrize("depth", [-1e20, torch.finfo(torch.float32).min])
def test_deep_scores_are_levelled(on_gpu, depth):
    tensors = scores, transitions, start, end = list(map(torch.randn, [(1, 6, 2, 3), (1, 6, 3, 3), (3,), (3,)]))
    scores[0, 0] = scores[0, 4, 0] = transitions[0, 2] = transitions[0, 3] = start[:] = end[:] = depth
    scores[0, 2, 1] = -math.inf
    assert_as_on_the_cpu(on_gpu, tensors, [6])


def test_ties_go_as_on_the_cpu(on_gpu):
    tensors = torch.randint(2, (2, 6, 3, 3)).float(), torch.zeros(3, 3)
    expected = Lattice(*tensors).best()
    with on_gpu() as device:
        assert Lattice(*leaves(tensors, device)).best() == expected


def test_a_mask_of_minus_ten_thousand_costs_no_precision_where_all_paths_pass_it(on_gpu):
    crf, emissions, tags = CRF(3, batch_first=True), torch.randn(1, 6, 3), torch.tensor([[0, 1, 2, 2, 1, 0]])
    emissions[0, 0, 1:] -= 1e4
    emissions[0, 1, ::2] -= 1e4
    emissions[0, 3] -= 1e4
    crf.transitions.data[0, 1] -= 1e4
    edges = (each.detach().numpy() for each in (crf.start_transitions, crf.end_transitions))
    paths = segmentations(emissions[0, :, None].numpy(), crf.transitions.detach().expand(6, 3, 3).numpy(), *edges)
    gold = tuple((t, t + 1, tag) for t, tag in enumerate(tags[0].tolist()))
    expected = torch.nn.functional.one_hot(tags[0], 3).double()
    for path, chance in normalised(paths).items():
        expected[range(6), [label for _, _, label in path]] -= chance
    likelihood = paths[gold] - log_sum(paths.values())
    with on_gpu() as device:
        (emissions,) = leaves([emissions], device)
        found, gradient = with_gradients(crf.to(device)(emissions, tags.to(device)), [emissions])
    assert -20 < likelihood < 0
    torch.testing.assert_close((found.item(), gradient[0]), (likelihood, expected), **CLOSE)


def test_a_long_sequence_does_not_drift(on_gpu):
    tensors = torch.randn(1, 60, 1, 3) + 3000, torch.randn(3, 3)

    def results(device):
        inputs = leaves(tensors, device)
        return with_gradients(Lattice(*inputs).log_partition(), inputs)

    expected = results("cpu")
    with on_gpu() as device:
        torch.testing.assert_close(results(device), expected, **CLOSE)


@pytest.mark.parametrize(
    ("reduction", "batch_first", "mask_type", "dtype"),
    [
        ("none", False, torch.bool, torch.float32),
        ("sum", True, None, torch.float16),
        ("mean", True, torch.uint8, torch.bfloat16),
        ("token_mean", False, torch.float32, torch.float32),
    ],
    ids=str,
)
def test_the_replacement_for_pytorch_crf_takes_any_mask(on_gpu, reduction, batch_first, mask_type, dtype):
    crf, emissions, tags = CRF(3, batch_first), torch.randn(3, 5, 3).to(dtype), torch.randint(3, (3, 5))
    mask = torch.tensor([[0, 1, 0, 1, 0], [1, 1, 0, 0, 1], [0] * 5], dtype=torch.bool)
    if mask_type:
        emissions[~mask], tags[~mask] = math.nan, -100

    def results(device):
        layer, (inputs,) = copy.deepcopy(crf).to(device), leaves([emissions], device)
        scores, gold, present = (each.to(device).transpose(0, int(not batch_first)) for each in (inputs, tags, mask))
        present = mask_type and present.to(mask_type)
        found = with_gradients(layer(scores, gold, present, reduction), [inputs, *layer.parameters()])
        with torch.no_grad():
            return found, layer(scores, gold, present, reduction), layer.decode(scores, present)

    expected = results("cpu")
    with on_gpu() as device:
        torch.testing.assert_close(results(device), expected, **CLOSE)


def test_a_batch_of_more_than_one_block_is_reduced_whole(on_gpu):
    crf, emissions, tags = CRF(2), torch.randn(1, 130, 2), torch.randint(2, (1, 130))
    with torch.no_grad():
        expected = crf(emissions, tags, reduction="token_mean")
        with on_gpu() as device:
            found = crf.to(device)(emissions.to(device), tags.to(device), reduction="token_mean")
    torch.testing.assert_close(found, expected, **CLOSE)


@pytest.mark.parametrize(
    ("head", "annotated"), [("low-rank", None), ("full-rank", ["B"]), ("pyramid", [["A"], None])], ids=str
)
def test_span_crf_with_whole_and_partial_labels(on_gpu, head, annotated):
    crf, words = SpanCRF(4, ["A", "B"], head, 2 if head == "pyramid" else None), torch.randn(2, 6, 4)
    mask, spans = torch.arange(6) < torch.tensor([[6], [2]]), [[(0, 3, "A")], [(1, 2, "B")]]

    def results(device):
        layer = copy.deepcopy(crf).to(device)
        losses = layer.loss(words.to(device), mask.to(device), spans, annotated, "none")
        return with_gradients(losses, list(layer.parameters()))

    expected = results("cpu")
    with on_gpu() as device:
        torch.testing.assert_close(results(device), expected, **CLOSE)


def test_trainings_packed_rows_and_a_span_that_is_too_long_to_spell(on_gpu):
    codec, sequences = LabelCodec(["A"], 2, long_spans=False), np.array([[0, 4], [4, 4], [5, 7]])
    tensors = list(map(torch.randn, [(8, 2, 2), (1, 2, 2), (1, 2), (1, 2)]))

    def results(device):
        inputs = leaves(tensors, device)
        losses = backend_for(inputs, 2, sequences).span_loss(codec, np.array([[0, 3, 0], [5, 7, 0]]))
        return with_gradients(losses, inputs)

    expected = results("cpu")
    with on_gpu() as device:
        torch.testing.assert_close(results(device), expected, **CLOSE)
        with pytest.raises(ValueError, match="within the 8 rows"):
            backend_for(leaves(tensors, device), 2, sequences + 2)


def test_bad_input_that_only_the_device_can_see_gives_nan_and_no_gradient(on_gpu):
    def assert_only_the_first_counts(values, inputs):
        assert values.isnan().tolist() == [False, True, True]
        (gradient,) = torch.autograd.grad(values.sum(), inputs)
        assert gradient[0].isfinite().all()
        assert gradient.flatten(1).any(1).tolist() == [True, False, False]

    with on_gpu() as device, torch.device(device):
        scores, transitions = torch.randn(3, 2, 1, 3, requires_grad=True), torch.zeros(3, 3)
        tags = torch.tensor([[0, 1], [0, -100], [3, 0]])
        assert_only_the_first_counts(CRF(3, batch_first=True)(scores[:, :, 0], tags, reduction="none"), scores)

        lattice = Lattice(scores, transitions, torch.tensor([2, 3, -1]))
        assert_only_the_first_counts(lattice.log_partition(), scores)
        with pytest.raises(SegcrfError, match="expected integers from 0 to T = 2"):
            lattice.best()
        lattice = Lattice(scores, transitions, torch.tensor([1, 2, 0]))
        assert_only_the_first_counts(lattice.log_prob([[(0, 1, 0)]] * 3), scores)

        mask, layer = torch.tensor([[1, 1], [0, 1], [1, 0]]), SpanCRF(3, ["A"]).to(device)
        losses = layer.loss(scores[:, :, 0], mask, [[(1, 2, "A")], [], [(1, 2, "A")]], reduction="none")
        assert_only_the_first_counts(losses, scores)

        spoilt = scores + torch.tensor([0, math.nan, math.inf]).view(3, 1, 1, 1) * torch.ones(3)
        assert_only_the_first_counts(Lattice(spoilt, transitions).log_partition(), scores)


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("part", range(4))
def test_one_score_of_nan_or_infinity_is_never_lost(on_gpu, part, value):
    tensors = list(map(torch.randn, [(1, 2, 2, 2), (2, 2), (2,), (2,)]))
    tensors[part].view(-1)[1] = value
    with on_gpu() as device:
        scores, transitions, start, end = leaves(tensors, device)
        lattice = Lattice(scores, transitions, start=start, end=end)
        assert lattice.log_partition().isnan().all()
        with pytest.raises(SegcrfError, match="Item 0 has a score that is NaN"):
            lattice.best()


def test_a_lone_token_never_reads_its_transitions(on_gpu):
    tensors = torch.randn(1, 1, 1, 2), torch.full((1, 1, 2, 2), math.nan), torch.randn(2), torch.randn(2)
    assert_as_on_the_cpu(on_gpu, tensors, [1])


def test_a_forbidden_path_has_no_chance_and_a_gradient_has_no_gradient(on_gpu):
    with on_gpu() as device:
        (scores,) = leaves([torch.tensor([[[[0, -math.inf]]], [[[-math.inf] * 2]]])], device)
        lattice = Lattice(scores, scores.new_zeros(2, 2))
        assert lattice.log_prob([[(0, 1, 1)]] * 2).tolist() == [-math.inf] * 2
        (gradient,) = torch.autograd.grad(lattice.log_partition()[0], scores, create_graph=True)
        with pytest.raises(RuntimeError, match="cannot be differentiated"):
            gradient.sum().backward()
