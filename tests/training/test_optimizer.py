import copy

import torch

from segcrf.features.featurizer import InputSizes
from segcrf.lattice import LabelCodec
from segcrf.network.network import Network
from segcrf.training.optimizer import Optimizer
from tests.settings import resolve_config


def test_tables_follow_torchs_adagrad_except_that_the_unknown_row_stays_zero():
    torch.manual_seed(0)
    config = resolve_config("neurocrf-low-rank", {"training": {"decay": False}})
    network = Network(config, InputSizes(9, 9, 1, False, False, 0, 0, 0, None), LabelCodec(["A"]))
    tables = torch.nn.ModuleList([network.towers[0].embedder.words, network.towers[0].embedder.features])
    copies, training = copy.deepcopy(tables), config.training
    optimizer = Optimizer(network, training)
    reference = torch.optim.Adagrad(
        copies.parameters(), training.table_learning_rate, initial_accumulator_value=training.initial_accumulator
    )
    for _ in range(3):
        rows = torch.tensor([0, 0, *torch.randint(9, (10,))])
        for table in (*tables, *copies):
            table.sparse = table in set(tables)
            (table(rows) - 1).square().sum().backward()
        optimizer.step(0)
        reference.step()
        reference.zero_grad()

    for found, expected in zip(tables, copies, strict=True):
        torch.testing.assert_close(found.weight[1:], expected.weight[1:])
        assert not found.weight[0].any()
