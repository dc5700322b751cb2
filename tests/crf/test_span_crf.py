import copy
import math
import pickle
import re

import pytest
import torch

from segcrf import SegcrfError
from segcrf.crf import SpanCRF

LABELS = ["PER", "LOC"]
SPANS = [[(10, 11, "PER"), (0, 9, "LOC")], [(1, 2, "PER"), (2, 4, "PER")], [], []]
LENGTHS = [12, 4, 1, 0]


@pytest.fixture(params=["low-rank", "full-rank", "pyramid"])
def layer(request):
    torch.manual_seed(0)
    return SpanCRF(24, LABELS, head=request.param)


@pytest.fixture
def batch():
    words = torch.randn(4, 12, 24, generator=torch.Generator().manual_seed(0))
    mask = torch.arange(12) < torch.tensor(LENGTHS)[:, None]
    return words.masked_fill(~mask[..., None], math.nan).requires_grad_(), mask


def ranges(decoded):
    return [[span[:3] for span in item] for item in decoded]


def test_it_learns_spans_of_any_length_and_reloads(layer, batch):
    optimiser = torch.optim.Adam(layer.parameters(), 0.1)
    for _ in range(40):
        optimiser.zero_grad()
        layer.loss(*batch, SPANS).backward()
        optimiser.step()
    decoded = layer.decode(*batch)
    assert ranges(decoded) == ranges(layer.decode(*batch, threshold=0.5)) == [sorted(spans) for spans in SPANS]
    assert all(0.9 < span[3] <= 1 for item in decoded for span in item)
    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert twin.decode(*batch) == decoded


def test_an_item_is_the_same_alone_and_padding_gets_no_gradient(layer, batch):
    words, mask = batch
    losses, decoded = layer.loss(words, mask.long(), SPANS, reduction="none"), layer.decode(words, mask)
    for item, length in enumerate(LENGTHS):
        alone = words[item : item + 1, :length]
        assert layer.loss(alone, None, [SPANS[item]]).item() == pytest.approx(losses[item].item(), 1e-5)
        assert layer.decode(alone) == [[(*span[:3], pytest.approx(span[3], 1e-4)) for span in decoded[item]]]
    assert layer.loss(words, mask, SPANS) == losses.mean()
    assert layer.loss(words, mask, SPANS, reduction="sum") == losses.sum()
    losses.sum().backward()
    assert not words.grad[~mask].any()
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


def test_the_lattice_is_the_distribution_of_the_loss(layer, batch):
    lattice = layer(*batch)
    losses = layer.loss(*batch, ranges(layer.decode(*batch)), reduction="none")
    torch.testing.assert_close(losses, -lattice.log_prob(lattice.best()))


def test_labels_that_were_not_annotated_are_unknown(layer):
    words, gold = torch.randn(1, 3, 24), [(2, 3, "PER")]
    extras = [], [(0, 1)], [(1, 2)], [(0, 2)], [(0, 1), (1, 2)]
    completions = [gold + [(*pair, "LOC") for pair in extra] for extra in extras]
    full = layer.loss(words.expand(5, -1, -1), None, completions, reduction="none")
    partial = -(-full).logsumexp(0)
    torch.testing.assert_close(layer.loss(words, None, [gold], annotated_labels=["PER"]), partial)
    mixed = layer.loss(words.expand(3, -1, -1), None, [gold, gold, []], [{"PER"}, None, []], reduction="none")
    torch.testing.assert_close(mixed, torch.stack([partial, full[0], torch.tensor(0.0)]))


@pytest.mark.parametrize("annotated", [None, ["LOC"]])
def test_gradcheck_in_float64(layer, annotated):
    words, mask = torch.randn(2, 6, 24).double().requires_grad_(), torch.arange(6) < torch.tensor([[6], [3]])
    layer.double()

    def loss(words, *_):
        return layer.loss(words, mask, [[(0, 5, "LOC")], []], annotated, reduction="none")

    assert torch.autograd.gradcheck(loss, (words, *layer.parameters()), fast_mode=True)


def test_autocast_and_modes_without_gradients(layer, batch):
    expected = layer.loss(*batch, SPANS).item()
    with torch.autocast("cpu", torch.bfloat16):
        loss = layer.loss(*batch, SPANS)
        assert len(layer.decode(*batch)) == 4
    loss.backward()
    assert loss.item() == pytest.approx(expected, 0.02)
    assert batch[0].grad.isfinite().all()
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert layer.loss(*batch, SPANS).item() == expected
            assert not layer(*batch).marginals().requires_grad


def test_an_empty_batch(layer):
    assert layer.decode(torch.zeros(0, 3, 24)) == []
    assert layer.loss(torch.zeros(0, 3, 24), None, [], reduction="sum") == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mask": torch.tensor([[1, 0, 1]])}, "use segcrf.crf.pool_words"),
        ({"mask": torch.tensor([[0, 1, 1]])}, "The mask of item 0 has a hole"),
        ({"mask": torch.ones(1, 4)}, "mask has shape (1, 4); expected (1, 3)"),
        ({"words": torch.zeros(1, 3, 5)}, "words has shape (1, 3, 5); expected (B, T, 24)"),
        ({"spans": []}, "spans has 0 items; expected 1"),
        ({"spans": [[(0, 1, "PERS")]]}, "no label 'PERS'. Did you mean 'PER'?"),
        ({"spans": [[(2, 4, "PER")]]}, "is not a range within its 3 words"),
        ({"spans": [[(1, 1, "PER")]]}, "is not a range within its 3 words"),
        ({"spans": [[(0, 2, "PER"), (1, 3, "LOC")]]}, "(0, 2, 'PER') and (1, 3, 'LOC') of item 0 overlap"),
        ({"annotated_labels": "PER"}, "such as ['PER']"),
        ({"annotated_labels": ["ORG"]}, "no label 'ORG'"),
        ({"annotated_labels": [None, None]}, "or 1 collections"),
        ({"reduction": "average"}, "no reduction 'average'"),
    ],
)
def test_a_bad_batch_is_explained(change, message):
    with pytest.raises(SegcrfError, match=re.escape(message)):
        SpanCRF(24, LABELS).loss(**{"words": torch.zeros(1, 3, 24), "mask": None, "spans": [[]], **change})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"head": "low_rank"}, "Did you mean 'low-rank'?"),
        ({"max_length": 4}, "needs head='pyramid'"),
        ({"head": "pyramid", "max_length": 0}, "at least 1"),
        ({"labels": "PER"}, "distinct names"),
        ({"labels": ["PER", "PER"]}, "distinct names"),
    ],
)
def test_a_bad_setting_is_explained(change, message):
    with pytest.raises(SegcrfError, match=re.escape(message)):
        SpanCRF(**{"hidden_size": 24, "labels": LABELS, **change})


@pytest.mark.parametrize("head", ["low-rank", "full-rank", "pyramid"])
def test_a_layer_built_without_memory_loads_as_hugging_face_loads_it(head):
    saved, words, spans = SpanCRF(4, ["A", "B"], head), torch.randn(1, 6, 4), [[(0, 5, "B")]]
    with torch.device("meta"):
        loaded = SpanCRF(4, ["A", "B"], head)
    loaded.to_empty(device="cpu").load_state_dict(saved.state_dict())
    assert loaded.loss(words, None, spans) == saved.loss(words, None, spans)


@pytest.mark.parametrize("labels", [{"A"}, {0: "A"}, 9, [], [1, 2], ["O", "B-A", "I-A"]], ids=repr)
def test_labels_are_a_list_of_kinds(labels):
    with pytest.raises(SegcrfError, match="labels is"):
        SpanCRF(4, labels)


@pytest.mark.parametrize(
    "spans", [[(0, 1, "A")], torch.zeros(1, 3), [["B-A", "O", "O"]], [[(0, 1, "A", 0.9)]]], ids=repr
)
def test_spans_of_another_form_are_told_the_right_one(spans):
    layer, words = SpanCRF(4, ["A"]), torch.randn(1, 3, 4)
    with pytest.raises(SegcrfError, match=r"expected a list of \(start, end, label\)"):
        layer.loss(words, None, spans)
    with pytest.raises(SegcrfError, match=r"expected a list of \(start, end, label\)"):
        layer(words).log_prob(spans)


@pytest.mark.parametrize("head", ["low-rank", "pyramid"])
def test_it_learns_spans_that_nest_and_gives_the_outer_first(batch, head):
    torch.manual_seed(0)
    layer = SpanCRF(24, LABELS, head, max_length=4, nested=True)
    spans = [[(0, 9, "LOC"), (4, 7, "LOC"), (5, 6, "PER")], [(1, 3, "PER"), (1, 3, "LOC"), (1, 2, "PER")], [], []]
    optimiser = torch.optim.Adam(layer.parameters(), 0.1)
    for _ in range(60):
        optimiser.zero_grad()
        layer.loss(*batch, [item[::-1] for item in spans]).backward()
        optimiser.step()
    assert ranges(layer.decode(*batch)) == ranges(layer.decode(*batch, threshold=0.5)) == spans
    assert not batch[0].grad[~batch[1]].any()
    assert pickle.loads(pickle.dumps(layer)).decode(*batch) == layer.decode(*batch)


def test_the_gradient_of_a_nested_loss_is_that_of_its_value():
    layer, words = SpanCRF(3, LABELS, max_length=2, nested=True).double(), torch.randn(1, 5, 3, dtype=torch.float64)
    for weight in layer.parameters():
        torch.nn.init.normal_(weight)
    spans = [[(0, 4, "LOC"), (2, 3, "PER")]]
    for labels in None, ["LOC"]:
        assert torch.autograd.gradcheck(
            lambda each, known=labels: layer.loss(each, None, spans, known), words.requires_grad_()
        )


def test_what_nesting_rules_out_is_refused(batch):
    layer = SpanCRF(24, LABELS, nested=True)
    with pytest.raises(SegcrfError, match="cross"):
        layer.loss(*batch, [[(0, 2, "PER"), (1, 3, "LOC")], [], [], []])
    with pytest.warns(UserWarning, match="leaves out an inner span"):
        layer.loss(*batch, [[(0, 12, "PER"), (7, 9, "LOC")], [], [], []])
    with pytest.raises(SegcrfError, match="use loss and decode"):
        layer(*batch)
    with pytest.raises(SegcrfError, match="no nested form"):
        SpanCRF(24, LABELS, "full-rank", nested=True)
    with pytest.raises(SegcrfError, match="nested=True"):
        SpanCRF(24, LABELS).loss(*batch, [[(0, 2, "PER"), (1, 2, "LOC")], [], [], []])
