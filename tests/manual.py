"""The manual's examples, for the tests that run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def examples(page):
    """Give the language and the code of each block."""
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def deployment_example(phrase):
    """Give the one example on deployment that has this phrase."""
    (code,) = [code for _, code in examples(ROOT / "docs" / "deployment.md") if phrase in code]
    return code
