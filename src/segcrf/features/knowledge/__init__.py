"""Knowledge from outside the training data: word vectors, subword vectors, Brown clusters and gazetteers."""
