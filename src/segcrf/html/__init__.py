"""Self-contained HTML: text with its spans highlighted, and in `report`, a model's evaluation."""

from segcrf.html.highlighting import highlight, highlight_page

__all__ = ["highlight", "highlight_page"]
