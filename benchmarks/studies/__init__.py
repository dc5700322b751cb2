"""What little data, the head and outside knowledge do, and how true probabilities are."""
