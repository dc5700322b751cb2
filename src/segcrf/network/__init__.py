"""The networks, in PyTorch: an embedder, a token encoder and a head.

Every layer works on packed rows: the sequences of a batch lie end to end, with masked rows between them.
"""
