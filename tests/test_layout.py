from pathlib import Path

import pytest

from bench.fingerprint import imported_modules

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("folder", ["models", "datasets"])
def test_models_and_datasets_import_nothing_else_of_ours(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    for file in files:
        ours = [name for name in imported_modules(file.read_text()) if name.startswith("bench")]
        assert all(name.startswith(f"bench.{folder}") for name in ours), file


def test_no_top_level_package_shadows_hugging_faces_datasets():
    assert not (ROOT / "datasets" / "__init__.py").exists()
