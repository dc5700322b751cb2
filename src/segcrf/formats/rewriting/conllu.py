"""CoNLL-U."""

from collections.abc import Iterator, Sequence
from functools import partial

from segcrf.formats.catalog.conllu import ATTRIBUTES, ID, ConlluReader, split_row
from segcrf.formats.detection import read_records
from segcrf.formats.record import Record
from segcrf.formats.rewriting.lines import replace_cells
from segcrf.formats.rewriting.pages import Censor, Page
from segcrf.formats.rewriting.transcript import Transcript

_GRAMMAR = frozenset({"ID", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS"})


def rewrite_conllu(reader: ConlluReader, censor: Censor) -> Iterator[bytes]:
    transcript = Transcript(reader.source, censor)
    for record in read_records(reader):
        yield transcript.replace_lines(censor.redact([record], partial(_lines, record, reader.columns)))
    yield transcript.finish()


def _lines(record: Record, columns: Sequence[str], page: Page) -> list[tuple[int, str, str]]:
    forms, changes = _Forms(record.text, page), []
    for number, line in record.written:
        if line.startswith("#"):
            new = _comment(line, forms, page)
        else:
            row = dict(zip(columns, split_row(line), strict=True))
            old, form = forms.take(row["ID"], row["FORM"])
            cells = [form if name == "FORM" else _cell(name, cell, old, form, page) for name, cell in row.items()]
            new = replace_cells(line, [*row.values()], cells)
        changes.append((number, line, new))
    return changes


class _Forms:
    """Follows the rows through the text. The words of a multiword token lie within it, or are not in the text."""

    def __init__(self, text: str, page: Page) -> None:
        self._text, self._page = text, page
        self._start = self._end = self._inner = self._words_left = 0

    def take(self, id: str, form: str) -> tuple[str, str]:
        """Give the next row's old and new form. A word that is not in the text goes with its token."""
        text, parts = self._text, ID.fullmatch(id)
        assert parts is not None
        if parts["empty"]:
            return form, self._page.beside("FORM", form, "", "")
        if self._words_left:
            self._words_left -= 1
            if text.startswith(form, self._inner, self._end):
                self._inner += len(form)
                return form, self._page.part(text, self._inner - len(form), self._inner)
            whole = self._page.part(text, self._start, self._end)
            return form, form if whole == text[self._start : self._end] else whole
        self._start = self._inner = text.index(form, self._end)
        self._end = self._start + len(form)
        self._words_left = int(parts["last"]) - int(parts["first"]) + 1 if parts["last"] else 0
        return form, self._page.part(text, self._start, self._end)

    def sentence(self, given: str) -> str | None:
        """Rewrite a `# text`, if the next rows spell it."""
        start = self._text.find(given, self._end, self._end + len(given) + 1)
        return None if start < 0 else self._page.part(self._text, start, start + len(given))


def _comment(line: str, forms: _Forms, page: Page) -> str:
    name, _, value = line.partition("=")
    if name.strip("# ").lower() == "text" and (new := forms.sentence(value.strip())):
        return f"{name}={value.replace(value.strip(), new, 1)}"
    return line if name.strip("# ").startswith("global.") else page.comment(line)


def _cell(name: str, cell: str, old: str, new: str, page: Page) -> str:
    if name in _GRAMMAR:
        return page.label(cell, old, new)
    if name != "MISC":
        return _attribute(name.rpartition(":")[2], cell, old, new, page)
    items = (item.partition("=") if "=" in item else ("", "", item) for item in cell.split("|"))
    return "|".join(key + mark + _attribute(key, value, old, new, page) for key, mark, value in items)


def _attribute(key: str, value: str, old: str, new: str, page: Page) -> str:
    if key == "Entity":  # Beside its type, it may name what is meant.
        return page.id(value)
    if key.startswith("Space"):
        return value
    return page.label(value, old, new) if key and key in ATTRIBUTES else page.beside(key or "MISC", value, old, new)
