"""The rules file: TOML, with a table of `terms`, `term_files` and `patterns` for each label."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from segcrf.document.schemes import OUTSIDE
from segcrf.document.spans import MAX_LABEL_LENGTH
from segcrf.errors import SegcrfError, brief, suggest
from segcrf.features.knowledge.gazetteers import read_gazetteer
from segcrf.model.contents import Rule
from segcrf.support.files import PathLike
from segcrf.tagging.rules.patterns import compile_pattern

_Table: TypeAlias = dict[str, list[str]]

_KEYS = ("terms", "term_files", "patterns")
_SINGLE_QUOTES = "Put a pattern or a path in single quotes, which keep its backslashes."
# What a line that is not TOML may hold, and the remedy then.
_REMEDIES = {
    r'"[^"]*\\': _SINGLE_QUOTES,
    "[“”‘’]": "Use straight quotes.",
    r"'.*'.*'": "A pattern that has a single quote needs three on each side: '''o'clock'''.",
    r"^\s*\[\w.*\]\s*$": 'Give each label once, and in quotes if it has more than A-Z, digits, - and _: ["MY LABEL"].',
    "": 'Under a line such as [DRUG], write terms = ["aspirin", "folic acid"].',
}


def is_rules_file(path: PathLike) -> bool:
    """Whether a path that stands for a model holds rules instead. A model is a model whatever its name."""
    if Path(path).suffix.lower() != ".toml":
        return False
    from zipfile import is_zipfile

    return not (Path(path).is_file() and is_zipfile(path))


def read_rules(path: PathLike) -> tuple[Rule, ...]:
    """Read and check a rules file and its term files."""
    return tuple(_rule(Path(path), label, table) for label, table in _read_tables(Path(path)).items())


def with_term_files(*models: PathLike, rules: PathLike | None = None) -> Iterator[PathLike]:
    """List every file that opening these would read, so that no output replaces one."""
    yield from models
    for path in map(Path, filter(None, [*filter(is_rules_file, models), rules])):
        yield path
        if path.is_file():  # A pipe can be read only once.
            yield from (file for table in _read_tables(path).values() for file in _term_files(path, table))


def _rule(path: Path, label: str, table: _Table) -> Rule:
    where, terms, patterns = f"{path}, [{label}]", table.get("terms", []), table.get("patterns", [])
    for file in _term_files(path, table):
        if not file.exists():
            raise SegcrfError(f"{where}: there is no term file {str(file)!r}. Its path starts beside the rules file.")
        terms += read_gazetteer(file)
    for pattern in patterns:
        if "\b" in pattern:  # The one escape that is valid in both languages, and differs.
            raise SegcrfError(f"{where}: between double quotes, \\b is a backspace. {_SINGLE_QUOTES}")
        try:
            compile_pattern(pattern)
        except ValueError as error:
            raise SegcrfError(f"{where}: '{pattern}' is not a regular expression: {error}. Correct it.") from error
    return Rule(label, tuple(dict.fromkeys(terms)), tuple(dict.fromkeys(patterns)))


def _term_files(path: Path, table: _Table) -> list[Path]:
    return [path.absolute().parent / name for name in table.get("term_files", ())]


def _read_tables(path: Path) -> dict[str, _Table]:
    if not (tables := _parse(path)):
        raise SegcrfError(f"{path} has no rules. {_REMEDIES['']}")
    for label, table in tables.items():
        if not isinstance(table, dict):
            remedy = _REMEDIES[""] + " A label has one pair of brackets." * (label not in _KEYS)
            raise SegcrfError(f"{path}: {label} is not in the table of a label. {remedy}")
        if label != label.strip() or label in ("", OUTSIDE) or not label.isprintable() or len(label) > MAX_LABEL_LENGTH:
            raise SegcrfError(f"{path}: {brief(label)} cannot be a label. Give a short name, such as [DRUG].")
        for key, values in table.items():
            _check_list(values, key, label, f"{path}, [{label}]")
        if not any(table.values()):
            raise SegcrfError(f"{path}, [{label}]: it has no terms, term_files or patterns. Add some, or remove it.")
    return tables


def _check_list(values: object, key: str, label: str, where: str) -> None:
    if key not in _KEYS:
        remedy = f'A label with a full stop needs quotes: ["{label}.{key}"].' if isinstance(values, dict) else None
        raise SegcrfError(f"{where}: unknown key {key!r}. {remedy or suggest(key, _KEYS)}")
    if not isinstance(values, list):
        raise SegcrfError(f"{where}: {key} must be a list, even of one. Write {key} = ['...', '...'].")
    for value in values:
        if not isinstance(value, str):
            raise SegcrfError(f"{where}: {brief(value)} in {key} is not a string. Put each in quotes of its own.")
        if not value.strip():
            raise SegcrfError(f"{where}: one of its {key} is empty. Remove it.")


def _parse(path: Path) -> dict[str, Any]:
    from segcrf.formats import Reading, Source  # Only now: tagging starts without the readers.

    lines = [line for _, line in Source(path, Reading(has_flags=False)).lines()]
    try:
        return tomllib.loads("\n".join([*lines, ""]))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = "".join(lines[int(place[1]) - 1 : int(place[1])]) if place else ""
        remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, line[:200]))
        raise SegcrfError(f"{path} is not TOML: {error}. {remedy}") from error
