"""Outside knowledge as files: reading vectors, clusters and gazetteers, and making the last two."""
