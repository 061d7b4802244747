import pytest

from tests.perf.cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_case(name, benchmark, tmp_path):
    benchmark.group = name.partition("/")[0]
    benchmark.pedantic(CASES[name](tmp_path), rounds=20, warmup_rounds=2)
