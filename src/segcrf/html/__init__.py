"""Self-contained HTML: text with its spans highlighted, and the markup that every page is built with."""

from segcrf.html.highlighting import highlight

__all__ = ["highlight"]
