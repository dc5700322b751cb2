"""Self-contained HTML: text with its spans highlighted, and in `report`, a model's evaluation."""

from segcrf.html.highlighting import highlight

__all__ = ["highlight"]
