import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

import bench
from tests import files


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_needs_nothing_else_and_starts_with_its_caveats(smoke):
    page = Page((smoke.folder / "report.html").read_text())
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert sum("image/png" in link for link in page.links) == len(
        list(smoke.folder.glob("figures/*.png"))
    )
    in_order = [
        "it is not a result",
        "one seed cannot",
        "wave a yardstick beats every",
        "after the last task",
        "python -m bench run --suite sequential_1d --profile smoke",
    ]
    places = [page.text.index(text) for text in in_order]
    assert places == sorted(places)


def test_hostile_names_stay_text_everywhere(tmp_path):
    model, task = "=a_b%&<script>$x$", "_λ<i>#{1}%é"
    np.savez(
        tmp_path / "u.npz",
        **{name: files.waves(12, 4, 16, seed=len(name)) for name in ("=u", "<b>v")},
    )
    text = f"""pretraining_tasks = ['{task}']
        variants = {{ '{model}' = 'fno' }}
        compare = {{ '{model}' = ['scratch'] }}
        tasks = {{ '{task}' = {{ files = 'u.npz', key = ['=u', '<b>v'], axes = 'ntx' }} }}"""
    (tmp_path / "=50%.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    folder = bench.run(tmp_path / "=50%.toml", profile="smoke", out=tmp_path / "out").folder
    page = Page((folder / "report.html").read_text())
    assert (page.tags & {"script", "i", "b"}, model in page.text, task in page.text) == (
        set(),
        True,
        True,
    )
    for path in folder.rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text(), re.MULTILINE), path
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = "".join(rf"\input{{{table}}}" for table in folder.glob("tables/*.tex"))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    latex = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True
    )
    assert latex.returncode == 0, latex.stdout[-1000:]
