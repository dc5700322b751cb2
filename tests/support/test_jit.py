import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import segcrf

PROGRAM = """
import sys
import numpy as np
from segcrf.features.characters import pack_strings
from segcrf.features.words import number_spellings

numbers, _ = number_spellings(*pack_strings(["a", "b", "a"]), np.zeros(3, np.int64))
print(numbers.tolist(), "numba.np.arraymath" in sys.modules)
"""


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(Path(segcrf.__file__).parent, tmp_path / "segcrf", ignore=shutil.ignore_patterns("*.nb?"))


def run(package, program=PROGRAM):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(package.parent / "cache")}
    return subprocess.check_output([sys.executable, "-c", program], text=True, env=environment).strip()


def test_cached_code_loads_without_the_compiler_until_a_callee_in_another_file_changes(package):
    assert run(package) == "[0, 1, 0] True"
    assert run(package) == "[0, 1, 0] False"
    callee = package / "features" / "keys.py"
    callee.write_text(callee.read_text().replace("return numbers, firsts", "return numbers + 1, firsts"))
    assert run(package) == "[1, 2, 1] True"
    with (package / "features" / "knowledge" / "lexicon.py").open("a") as nested:
        nested.write("# An upgrade.\n")
    assert run(package) == "[1, 2, 1] True"


def test_an_untested_numba_goes_without_the_shortcuts_and_still_caches_and_notices_a_change(package):
    newer = "import numba; numba.version_info = numba.version_info._replace(short=(9, 0))"
    program = f"{newer}{PROGRAM}print(number_spellings.stats.cache_hits.total())"
    assert run(package, program) == "[0, 1, 0] True\n0"
    assert run(package, program) == "[0, 1, 0] True\n1"
    callee = package / "features" / "keys.py"
    callee.write_text(callee.read_text().replace("return numbers, firsts", "return numbers + 1, firsts"))
    assert run(package, program) == "[1, 2, 1] True\n0"


def test_a_change_is_noticed_within_a_package_that_shares_no_code(package):
    (package / "extra").mkdir()
    header = "from segcrf.support.jit import compiled\n"
    caller = "from segcrf.extra.callee import inner\n@compiled\ndef outer(): return inner()\nprint(outer())"
    (package / "extra" / "caller.py").write_text(header + caller)
    for number in "1", "22":
        (package / "extra" / "callee.py").write_text(f"{header}@compiled\ndef inner(): return {number}")
        assert run(package, "import segcrf.extra.caller") == number


def test_cached_code_may_name_a_class_that_an_upgrade_has_renamed(package):
    source = """
from collections import namedtuple
from segcrf.support.jit import compiled
Old = namedtuple("Old", "number")
@compiled
def read(record):
    return record.number
print(read(Old(7)))
"""
    for name in "Old", "Renamed":
        (package / "upgraded.py").write_text(source.replace("Old", name))
        assert run(package, "import segcrf.upgraded") == "7"


DOUBLING = "from segcrf.support.jit import compiled\n@compiled\ndef double(number): return 2 * number\n"
CALL = "from segcrf.doubling import double; print(double(4), double.stats.cache_hits.total())"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_cache_is_done_without_and_then_made_again(package, pattern, share):
    (package / "doubling.py").write_text(DOUBLING)
    assert run(package, CALL) == "8 0"
    (path,) = (package.parent / "cache").rglob(pattern)
    os.truncate(path, int(share * path.stat().st_size))
    assert run(package, CALL) == "8 0"
    assert run(package, CALL) == "8 1"


def test_a_cache_that_cannot_be_written_is_done_without(package):
    (package / "doubling.py").write_text(DOUBLING)
    assert run(package, f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); {CALL}") == "8 0"
    assert [run(package, CALL) for _ in range(2)] == ["8 0", "8 1"]
