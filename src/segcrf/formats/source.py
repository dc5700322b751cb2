"""One file as a reader sees it: a sample to look at, and then all of its text, once."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar, cast

from segcrf.errors import SegcrfError
from segcrf.formats import decoding
from segcrf.formats.options import ReadOptions
from segcrf.formats.record import Place
from segcrf.formats.report import Report
from segcrf.support.files import PathLike

Sniffed = TypeVar("Sniffed")

MAX_HELD_CHARACTERS = 512 * 2**20
"""The most that is held in memory of one file: all of a corpus's, or one line of a stream's."""
_SAMPLE_CHARACTERS = 2**17
_SAMPLE_LINES_ON_A_PIPE = 20


@dataclass
class Reading:
    """What a command asks of all its input.

    Attributes:
        is_corpus: Whether labels are wanted and everything is held in memory. Otherwise the input streams.
        has_flags: Whether the user can give `options` for these files, so that an error may advise one.
        model_columns: The `--columns` that a model was trained with, to be used where they fit.
        names_files: Whether there may be several files, so that a line of text should say which it is from.
        keeps_bad: Whether a byte that does not decode fails only its record.
        before_waiting: Called before more of a pipe is awaited, whose sender may itself be waiting for an answer.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    report: Report = field(default_factory=Report)
    is_corpus: bool = False
    has_flags: bool = True
    model_columns: str | None = None
    names_files: bool = False
    keeps_bad: bool = False
    before_waiting: Callable[[], None] | None = None

    @classmethod
    def beside(cls, options: ReadOptions) -> "Reading":
        """For text that comes with other files, whose `options` for encoding and layout need not suit it."""
        return cls(ReadOptions(text_field=options.text_field, unit=options.unit), has_flags=False)


class Source:
    """A file, gzipped or not, or `-` for standard input.

    Attributes:
        suffix: In lower case, and without `.gz`.
        start: Its first bytes.
        is_damaged: Whether a byte that does not decode has been let through.
        listener: Is given each piece of the text as it is read, with its own line ends.
    """

    def __init__(self, path: Path, reading: Reading, *, part: tuple[int, str] | None = None) -> None:
        """`part` is one of another source's `raw_blocks`, to be read in place of the file."""
        self.path, self.reading, self.options = path, reading, reading.options
        self.name = decoding.display_name(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self.is_live = bool(reading.before_waiting) and (path == decoding.STANDARD_INPUT or not path.is_file())
        self.is_damaged = False
        self.listener: Callable[[str], None] | None = None
        self._decoder = decoding.make_decoder(self.options.encoding)
        blocks = iter(()) if part else decoding.read_blocks(path)
        self.start = next(blocks, b"")
        self._bytes = chain([self.start], blocks)
        self._first_line = part[0] if part else 1
        self._unread = iter(part[1:]) if part else self._decode(self._bytes)
        self._sampled = ""
        self._is_whole = False
        self._sniffed: dict[Any, Any] = {}

    @property
    def encoding(self) -> str:
        """Known once anything has been read."""
        return str(self._decoder.encoding.name) if self._decoder.encoding else self.options.encoding or "utf-8"

    @cached_property
    def sample(self) -> list[str]:
        """The whole lines among the first 128 KiB, or among as much as a pipe has delivered. At least part of one."""
        # A last line may have no end, so a few lines wait for one that has begun.
        return self.sample_until(lambda lines: not lines[-1] or len(lines) > _SAMPLE_LINES_ON_A_PIPE)

    def sample_until(self, is_enough: Callable[[list[str]], bool]) -> list[str]:
        """Make the sample longer, where a pipe has delivered too little. The last line given is unfinished."""
        while True:
            lines = self._sampled.replace("\r\n", "\n").replace("\r", "\n").split("\n")
            is_full = len(self._sampled) >= _SAMPLE_CHARACTERS
            if is_full or self._is_whole or (self.is_live and len(lines) > 1 and is_enough(lines)):
                self.sample = (
                    lines if lines[-1] and (self._is_whole or not any(map(str.strip, lines[:-1]))) else lines[:-1]
                )
                return self.sample
            piece = next(self._unread, None)
            self._sampled, self._is_whole = self._sampled + (piece or ""), piece is None

    def sniffed(self, sniff: Callable[["Source"], Sniffed]) -> Sniffed:
        """Look at the sample in some way only once, however many readers ask."""
        if sniff not in self._sniffed:
            self._sniffed[sniff] = sniff(self)
        return cast(Sniffed, self._sniffed[sniff])

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Give its bytes in place of its text. What is piped or gzipped is first copied, so that one can seek in it."""
        if self.path != decoding.STANDARD_INPUT and self.path.is_file():
            with self.path.open("rb") as file:
                if file.read(len(self.start)) == self.start:
                    file.seek(0)
                    yield file
                    return
        with TemporaryFile() as copy:
            for block in self._bytes:
                copy.write(block)
                if self.reading.is_corpus:
                    check_held(copy.tell(), self)
            copy.seek(0)
            yield copy

    def text(self, most: int = MAX_HELD_CHARACTERS) -> str:
        """Read all of it, with its line ends as they are, or stop soon after the `most` characters that are wanted."""
        text = io.StringIO(newline="")
        for piece in self._pieces():
            text.write(piece)
            if text.tell() > most:
                break
        return "".join(block for _, block in self._check([(self._first_line, text.getvalue())]))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number. LF, CRLF and CR end one; other Unicode breaks may be part of a token."""
        return chain.from_iterable(
            enumerate(block.removesuffix("\n").split("\n"), number) for number, block in self.blocks()
        )

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Yield whole lines as they arrive, with LF for every line end, and the number of the first."""
        return self._check(self.raw_blocks())

    def raw_blocks(self) -> Iterator[tuple[int, str]]:
        """The same, unchecked."""
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        number, size = self._first_line, 0
        unfinished: list[str] = []
        for piece in map(line_ends.decode, self._pieces()):
            whole, end, rest = piece.rpartition("\n")
            if end:
                yield number, "".join([*unfinished, whole, end])
                number, size, unfinished = number + piece.count("\n"), 0, []
            unfinished.append(rest)
            if (size := size + len(rest)) > MAX_HELD_CHARACTERS:
                raise SegcrfError(f"{Place(self.name, number)}: it is over {_limit()} long. Split the line.")
        if last := "".join(unfinished) + line_ends.decode("", final=True):
            yield number, last

    def undecoded(self, text: str) -> str:
        """Word the first byte in this text that did not decode, if there is one."""
        match = None if text.isascii() else decoding.UNDECODED.search(text)
        return self._not_text(f"the byte {ord(match[0]) & 0xFF:#x} does not decode") if match else ""

    def _not_text(self, evidence: str) -> str:
        flag = "Give its --encoding, such as cp1252 for a file from Excel, or save"
        remedy = flag if self.reading.has_flags else "Save"
        return f"this is not {self.encoding.upper()} text: {evidence}. {remedy} it as UTF-8."

    def _decode(self, blocks: Iterable[bytes]) -> Iterator[str]:
        decoding.refuse_other_kinds(self.start, self.name)
        size = 0
        try:
            for piece in decoding.decode(blocks, self._decoder):
                if not size and 4 * piece.count("\0", 0, 400) > len(piece[:400]):
                    raise SegcrfError(f"{Place(self.name, 1)}: {self._not_text('it is full of NULs, as utf-16-le is')}")
                size += len(piece)
                if self.reading.is_corpus:
                    check_held(size, self)
                yield piece
        except UnicodeError as error:
            raise SegcrfError(f"{self.name}: {self._not_text(getattr(error, 'reason', str(error)))}") from None

    def _pieces(self) -> Iterator[str]:
        for piece in chain([self._sampled], self._unread):
            if self.listener:
                self.listener(piece)
            yield piece
            if self.is_live and self.reading.before_waiting:
                self.reading.before_waiting()

    def _check(self, blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for number, block in blocks:
            if cause := self.undecoded(block):
                self.is_damaged = True
                if not self.reading.keeps_bad:
                    sound, end, _ = decoding.UNDECODED.split(block, 1)[0].rpartition("\n")
                    if end:
                        yield number, sound + end
                    raise SegcrfError(f"{Place(self.name, number + (sound + end).count(chr(10)))}: {cause}")
            yield number, block


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, with their numbers, from a file for which there are no options."""
    return ((number, line) for number, line in Source(Path(path), Reading(has_flags=False)).lines() if line.strip())


def check_held(size: int, source: Source) -> None:
    if size > MAX_HELD_CHARACTERS:
        raise SegcrfError(f"{source.name}: holds more than {_limit()} of text. Split it into several files.")


def _limit() -> str:
    return f"{MAX_HELD_CHARACTERS // 2**20} MiB"
