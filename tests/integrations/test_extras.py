import sys
from importlib import import_module

import pytest

from segcrf import SegcrfError


@pytest.mark.parametrize(("extra", "package"), [("spark", "pyspark"), ("spark", "pyarrow"), ("spacy", "spacy")])
def test_without_its_extra_an_import_says_what_to_install(monkeypatch, extra, package):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"segcrf.integrations.{extra}", raising=False)
    with pytest.raises(ImportError, match=rf'package {package}, .* pip install "\.\[{extra}\]"') as caught:
        import_module(f"segcrf.integrations.{extra}")
    assert isinstance(caught.value, SegcrfError)
