import math
import random
from collections import Counter
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf.errors import SegcrfError
from segcrf.features.knowledge import bigrams
from segcrf.features.knowledge.bigrams import count_bigrams
from segcrf.features.knowledge.brown import Window, induce_clusters

texts = st.lists(st.lists(st.sampled_from("abcdefghi"), max_size=12), min_size=1, max_size=12)


def mutual_information(sentences, clusters):
    """Counted from nothing. The edge of a sentence is a cluster, and so are all other words together."""
    cluster_of = {word: index for index, cluster in enumerate(clusters) for word in cluster}
    pairs = [
        pair
        for sentence in filter(None, sentences)
        for pair in pairwise(["edge", *(cluster_of.get(word, "waiting") for word in sentence), "edge"])
    ]
    left, right, total = Counter(a for a, _ in pairs), Counter(b for _, b in pairs), len(pairs)
    return sum(n / total * math.log(n * total / (left[a] * right[b])) for (a, b), n in Counter(pairs).items())


def each_merge(clusters):
    for first, second in combinations(clusters, 2):
        yield [first | second, *(cluster for cluster in clusters if cluster not in (first, second))]


def check_merges(sentences, k, left_out=0, copies=1):
    counted = count_bigrams(sentences)
    counted.following.counts[:] *= copies
    counted.preceding.counts[:] *= copies
    window = Window(counted, k + 1)

    def clusters():
        return [{counted.words[word] for word in members} for members in window.members.values()]

    def check_merge():
        best = max(mutual_information(sentences, merged) for merged in each_merge(clusters()))
        window.merge_cheapest()
        assert mutual_information(sentences, clusters()) == pytest.approx(best, abs=1e-11)

    for word in range(1, len(counted.words) - left_out):
        window.admit(word)
        if len(window.members) > k:
            check_merge()
    while len(window.members) > 1:
        check_merge()


@given(texts, st.integers(2, 6), st.integers(0, 2), st.sampled_from([1, 400_000]))
def test_every_merge_keeps_the_most_mutual_information(sentences, k, left_out, copies):
    check_merges(sentences, k, left_out, copies)


def test_losses_stay_exact_as_slots_are_used_again():
    generator, words = random.Random(0), [f"w{rank}" for rank in range(60)]
    weights = [1 / rank for rank in range(1, 61)]
    check_merges([generator.choices(words, weights, k=10) for _ in range(40)], k=7)


@given(texts)
def test_counting_in_batches_loses_no_pair(sentences):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bigrams, "_LEAST_BATCH", 3)
        words, counts, following, preceding = count_bigrams(sentences)
    expected = Counter(pair for sentence in sentences if sentence for pair in pairwise(["", *sentence, ""]))
    for (starts, others, times), order in [(following, 1), (preceding, -1)]:
        found = {
            (word, words[others[place]])[::order]: times[place]
            for index, word in enumerate(words)
            for place in range(starts[index], starts[index + 1])
        }
        assert found == expected
    assert dict(zip(words[1:], counts[1:], strict=True)) == Counter(word for line in sentences for word in line)


def test_words_of_one_role_share_a_cluster_and_like_roles_a_branch():
    generator = random.Random(0)
    roles = [["the", "a"], ["heron", "otter", "vole"], ["swims", "dives", "waits"], ["Mira", "Osk"]]
    sentences = [
        [generator.choice(roles[role]) for role in generator.choice([(0, 1, 2), (0, 1, 2), (3, 2)])] for _ in range(500)
    ]
    bits = {entry.word: entry.bits for entry in induce_clusters(sentences, 4)}
    paths = [{bits[word] for word in role} for role in roles]
    assert [len(path) for path in paths] == [1, 1, 1, 1]
    assert len(set(bits.values())) == 4
    assert bits["Mira"][:-1] in (bits["heron"][:-1], bits["the"][:-1])


@given(texts, st.integers(2, 12), st.integers(1, 3))
def test_the_paths_are_the_leaves_of_one_tree(sentences, k, min_count):
    counts = {word: n for word, n in Counter(word for line in sentences for word in line).items() if n >= min_count}
    if len(counts) < 2:
        with pytest.raises(SegcrfError, match="fewer than two"):
            induce_clusters(sentences, k, min_count)
        return
    found = induce_clusters(sentences, k, min_count)
    assert sorted((word, n) for _, word, n in found) == sorted(counts.items())
    paths = sorted({entry.bits for entry in found})
    assert len(paths) == min(k, len(counts))
    assert not any(longer.startswith(shorter) for shorter, longer in pairwise(paths))
    assert sum(2 ** -len(path) for path in paths) == 1
