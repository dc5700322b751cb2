"""Writing a file again as it came, with some of its text hidden. There is one module for each family of formats."""

from segcrf.formats.rewriting.files import rewrite
from segcrf.formats.rewriting.ledger import Ledger
from segcrf.formats.rewriting.pages import Censor

__all__ = ["Censor", "Ledger", "rewrite"]
