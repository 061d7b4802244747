import pytest

import bench


@pytest.fixture(scope="session")
def suite_run(tmp_path_factory):
    """Run a built-in suite at the smoke profile, once."""
    runs = {}

    def run(name):
        if name not in runs:
            out = tmp_path_factory.mktemp(name)
            runs[name] = bench.run(name, profile="smoke", device="cpu", out=out)
        return runs[name]

    return run
