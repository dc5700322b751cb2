"""The papers' test F1, by the name of the experiment that repeats each figure: `model/task/variant`."""

# Zhuo et al. (2016), Table 3: the row, its knowledge, and the figures for chunking and for NER.
TABLE_3 = [
    ("None", "none", 93.92, 84.66),
    ("Brown(NYT)", "nyt", 94.18, 86.57),
    ("Brown(RCV1)", "rcv1", 94.05, 88.22),
    ("Emb", "emb", 94.73, 88.12),
    ("Gaz", "gaz", None, 87.94),
    ("Emb + Brown(NYT)", "emb+nyt", 95.01, 88.86),
    ("Emb + Brown(RCV1)", "emb+rcv1", 94.87, 89.44),
    ("Emb + Gaz", "emb+gaz", None, 89.88),
    ("Brown(NYT) + Gaz", "nyt+gaz", None, 88.69),
    ("Brown(RCV1) + Gaz", "rcv1+gaz", None, 89.82),
    ("All(NYT)", "emb+nyt+gaz", None, 90.00),
    ("All(RCV1)", "emb+rcv1+gaz", None, 90.87),
]
GRSEMI = {
    f"grsemi/{task}/{knowledge}": figure
    for _, knowledge, *figures in TABLE_3
    for task, figure in zip(("chunking", "ner"), figures, strict=True)
    if figure
}
# Table 4.
SCALAR_GATES = {"scalar/chunking/emb+nyt": 94.47, "scalar/ner/emb+rcv1": 89.27, "scalar/ner/emb+rcv1+gaz": 90.54}
# Table 2.
BASELINES = {
    "window/chunking/none": 90.33,
    "window/chunking/emb": 94.32,
    "window/ner/none": 81.47,
    "window/ner/emb": 88.67,
    "window/ner/emb+gaz": 89.59,
    "bilstm/chunking/none": 94.13,
    "bilstm/chunking/emb": 94.46,
    "bilstm/ner/none": 84.26,
    "bilstm/ner/emb": 88.83,
    "bilstm/ner/emb+gaz": 90.10,
}
# Table 5.
QUERIES = ("Filippo Inzaghi", "AC Milan", "Central African Republic", "Asian Cup")

# Rondeau and Su (2015): the mean, minimum, maximum and standard deviation of ten runs.
NEUROCRF = {
    "low-rank/chunking/emb": (94.45, 94.37, 94.54, 0.0664),
    "full-rank/chunking/emb": (94.61, 94.52, 94.68, 0.0561),
    "low-rank/ner/emb": (88.63, 88.42, 88.81, 0.1344),
    "full-rank/ner/emb": (88.65, 88.15, 88.99, 0.2482),
}
WITHOUT_DROPOUT = {"low-rank-no-dropout/ner/emb": 88.53, "full-rank-no-dropout/ner/emb": 87.92}

F1 = GRSEMI | SCALAR_GATES | BASELINES | WITHOUT_DROPOUT | {name: row[0] for name, row in NEUROCRF.items()}
