"""The experiments of the two papers: `python -m benchmarks.papers --help`. docs/papers.md is drawn from them."""
