"""From documents to a network's inputs, with no Python work for each token.

Every feature is a 64-bit key, hashed from the characters of the text. A stored model depends on those hashes, so any
change to them needs a new `featurizer.VERSION`.
"""
