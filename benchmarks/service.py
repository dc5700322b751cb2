"""`segcrf serve` under load on the loopback: whether its answers are right, its memory flat, and its speed."""

import asyncio
import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import quantiles

import psutil

import segcrf
from benchmarks.harness import Benchmark, Record, table
from benchmarks.harness.processes import MEGABYTE, seconds
from benchmarks.harness.product import MODEL_FLAG, same_spans, tag_all
from benchmarks.harness.text import new_word, news
from segcrf import SegcrfError, Tagger
from segcrf.service.limits import Limits

SENTENCES_A_REQUEST = 64
ROUNDS = 10
DEADLINE_SECONDS = 120


@contextmanager
def service(model: Path, threads: int) -> Iterator[tuple[int, psutil.Process]]:
    """Run the command on a free port of 127.0.0.1."""
    command = [sys.executable, "-m", "segcrf", "serve", str(model), "--port=0", f"--threads={threads}"]
    environment = {name: value for name, value in os.environ.items() if name != "SEGCRF_TOKEN"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not (address := re.search(r"127\.0\.0\.1:(\d+)", notice := process.stderr.readline())):
                raise SegcrfError(notice)
            yield int(address[1]), psutil.Process(process.pid)
            process.terminate()
            sys.stderr.write(process.communicate(timeout=DEADLINE_SECONDS)[1])
        finally:
            process.kill()


def encode(texts: list[str], path: str = "/tag") -> bytes:
    body = json.dumps({"texts": texts}).encode()
    return b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (path.encode(), len(body), body)


async def send_all(port: int, requests: list[bytes], clients: int) -> dict[int, tuple[bytes, float]]:
    """Give the body and the seconds of each request that got status 200.

    The client is bare streams, since a full one would take as much of the machine as the service does.
    """
    answers = {}
    queue = enumerate(requests)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with suppress(OSError, EOFError):  # Its request then counts as lost.
            for index, request in queue:
                start = time.perf_counter()
                async with asyncio.timeout(DEADLINE_SECONDS):
                    writer.write(request)
                    head = await reader.readuntil(b"\r\n\r\n")
                    body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                if head.startswith(b"HTTP/1.1 200"):
                    answers[index] = body, time.perf_counter() - start
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return answers


def texts_of(number: int, sentences: list[str]) -> list[str]:
    """Each request has a word of its own, so that a cache would grow, and a swapped answer would show."""
    texts = [sentences[(number * SENTENCES_A_REQUEST + index) % len(sentences)] for index in range(SENTENCES_A_REQUEST)]
    return [f"{new_word(number)} {texts[0]}", *texts[1:]]


def run_round(port: int, tagger: Tagger, requests: list[list[str]], clients: int) -> Record:
    """Time the library and then the service on the same texts. Answers are checked once the clock has stopped."""
    texts, encoded = [text for request in requests for text in request], list(map(encode, requests))
    library, start = seconds(tag_all, tagger, texts), time.perf_counter()
    answers = asyncio.run(send_all(port, encoded, clients))
    served = time.perf_counter() - start
    wrong = tokens = 0
    for index, (body, _) in answers.items():
        records = json.loads(body)["results"]
        tokens += sum(len(record["tokens"]) for record in records)
        wrong += [record["text"] for record in records] != requests[index] or not all(
            map(same_spans, (record["spans"] for record in records), tagger.tag_many(requests[index]))
        )
    latencies = [latency for _, latency in answers.values()]
    return {"library": library, "service": served, "tokens": tokens, "wrong": wrong, "latencies": latencies}


def largest_requests(sentences: list[str]) -> dict[str, bytes]:
    """Fill a body to the default limit, with one text and with as many as are allowed."""
    text, room = " ".join(sentences * 20)[: Limits.body_bytes], Limits.body_bytes - 5 * Limits.texts
    text = text[: room - (len(json.dumps(text)) - len(text))]  # Escapes, quotes and commas take room too.
    size = math.ceil(len(text) / Limits.texts)
    many = [text[start : start + size] for start in range(0, len(text), size)]
    return {
        f"4 MB to `{path}`, as {shape}": encode(texts, path)
        for path in ("/tag", "/redact")
        for shape, texts in (("one text", [text]), (f"{len(many):,} texts", many))
    }


async def probe_health(port: int, request: bytes) -> dict[str, float]:
    """Give the time that a large request takes, and the most that `/health` takes meanwhile."""
    tagging = asyncio.create_task(send_all(port, [request], 1))
    slowest = 0.0
    while not tagging.done():
        answers = await send_all(port, [b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"], 1)
        slowest = max(slowest, answers[0][1])
        await asyncio.sleep(0.01)
    if not (answers := tagging.result()):
        raise SegcrfError("A large request was lost or refused.")
    return {"seconds": round(answers[0][1], 2), "slowest_health_milliseconds": round(1000 * slowest)}


def megabytes(process: psutil.Process) -> float:
    """With its workers. A page that they share counts once."""
    return round(sum(each.memory_full_info().pss for each in [process, *process.children()]) / MEGABYTE, 1)


def measure(model: Path, count: int, clients: int, threads: int) -> Record:
    sentences, tagger = news(by_sentence=True), segcrf.load(model)
    tagger.tag(sentences[0])
    rounds, memory = [], []
    with service(model, threads) as (port, process):
        for first in range(ROUNDS):  # Turn about, so that a change in the machine's speed meets both alike.
            requests = [texts_of(number, sentences) for number in range(first, count, ROUNDS)]
            rounds.append(run_round(port, tagger, requests, clients))
            memory.append(megabytes(process))
        large = {name: asyncio.run(probe_health(port, each)) for name, each in largest_requests(sentences).items()}
    total = {name: sum(each[name] for each in rounds) for name in ("library", "service", "tokens", "wrong")}
    latencies = [latency for each in rounds for latency in each["latencies"]]
    if (lost := count - len(latencies)) or total["wrong"]:
        raise SegcrfError(f"{lost} answers were lost, and {total['wrong']} were wrong.")
    percentiles = quantiles(latencies, n=100, method="inclusive")
    return {
        "model": model.name,
        "requests": count,
        "clients": clients,
        "threads": threads,
        "lost": lost,
        "wrong": total["wrong"],
        "requests_a_second": round(len(latencies) / total["service"]),
        "service_tokens_a_second": round(total["tokens"] / total["service"]),
        "library_tokens_a_second": round(total["tokens"] / total["library"]),
        "ratio": round(total["library"] / total["service"], 2),
        "milliseconds": {"median": round(1000 * percentiles[49]), "p99": round(1000 * percentiles[98])},
        "megabytes_after_each_round": memory,
        "large_requests": large,
    }


def draw(record: Record) -> str:
    rows = [
        ("Requests sent, by {clients} clients", "{requests:,}"),
        ("Lost or refused; unlike the library's answer", "{lost}; {wrong}"),
        ("Requests a second", "{requests_a_second:,}"),
        ("Tokens a second: service; `tag_many`", "{service_tokens_a_second:,}; {library_tokens_a_second:,}"),
        ("Share of the library's speed", "{ratio}"),
        ("Latency with the queue: median; 99th percentile", "{milliseconds[median]} ms; {milliseconds[p99]} ms"),
        ("Memory after a tenth of the requests; after all", "{memory[0]:.0f} MB; {last:.0f} MB"),
    ]
    values = {**record, "memory": (memory := record["megabytes_after_each_round"]), "last": memory[-1]}
    large = (
        [f"{name}; slowest `/health` meanwhile", "{seconds} s; {slowest_health_milliseconds} ms".format_map(times)]
        for name, times in record["large_requests"].items()
    )
    return table(["Measure", "Result"], [*([cell.format_map(values) for cell in row] for row in rows), *large])


FLAGS = {
    "--requests": {"type": int, "default": 20_000},
    "--clients": {"type": int, "default": 64},
    "--threads": {"type": int, "default": 1, "help": "the service's; the library always has one"},
}
BENCHMARK = Benchmark.timing(__doc__, "service", measure, draw, MODEL_FLAG | FLAGS)

if __name__ == "__main__":
    BENCHMARK.main()
