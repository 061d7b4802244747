"""The package as users install it. Needs git and a package index."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test", cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_main_job_beside_hugging_faces_datasets(clone, tmp_path, source):
    package = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, clone, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    # The dependencies are borrowed, but not the editable install among them.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(python, "-m", "pip", "install", "datasets", cwd=tmp_path)
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", package, cwd=tmp_path)

    script = "import bench, datasets; print(bench.__file__, datasets.Dataset.__module__)"
    ours, theirs = run(python, "-c", script, cwd=tmp_path).split()
    assert (Path(ours).parent.parent, theirs) == (site, "datasets.arrow_dataset")
    for folder in ("models", "datasets"):
        wanted = {path.relative_to(ROOT) for path in (ROOT / folder).rglob("*.py")}
        assert all((site / "bench" / path).is_file() for path in wanted)
    job = ["run", "--suite", "sequential_1d", "--profile", "smoke"]
    assert "gates+adapters" in run(python, "-m", "bench", *job, cwd=tmp_path)
