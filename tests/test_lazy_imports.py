import os
import shutil
import subprocess
import sys
from pathlib import Path

import lazy_loader

import segcrf

PACKAGE = Path(segcrf.__file__).parent


def test_type_checkers_see_the_names_that_programs_get():
    from_stub, _, names = lazy_loader.attach_stub("segcrf", segcrf.__file__)
    given = {name: getattr(segcrf, name) for name in segcrf.__all__}
    assert {name: from_stub(name) for name in names} == given


def test_the_package_imports_from_a_zip_file(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "segcrf", ignore=shutil.ignore_patterns("__pycache__"))
    archive = shutil.make_archive(tmp_path / "shipped", "zip", tmp_path, "segcrf")
    program = "import segcrf; print(segcrf.__file__, len(segcrf.Document(['Mira', 'ran'])))"
    printed = subprocess.check_output(
        [sys.executable, "-c", program], text=True, env=os.environ | {"PYTHONPATH": archive}
    )
    assert printed == f"{Path(archive, 'segcrf', '__init__.py')} 2\n"
