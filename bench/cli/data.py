"""Inspect a data file, generate a data set, or download one of PDEBench's files."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench.choices import PROFILES
from bench.cli.options import add_layout_options, add_plugin_option
from bench.errors import BadInput, require

ARCHIVE = "https://darus.uni-stuttgart.de/api/access/datafile"


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary)

    inspect = action("inspect", "Print the layout, axes, grid, times and ranges of a data set")
    inspect.add_argument("files", nargs="+", metavar="FILE", help="a file, folder or HTTP address")
    add_layout_options(inspect)
    inspect.add_argument("--json", action="store_true", help="print JSON")
    inspect.add_argument("--draw", metavar="FILE.png", help="draw a sample, as PNG, PDF or SVG")
    inspect.add_argument("--sample", type=int, default=0, metavar="N", help="which (default: 0)")

    generate = action("generate", "Write a generated data set to an HDF5 file")
    generate.add_argument("name", help="a name from `list datasets`")
    generate.add_argument("--out", required=True, metavar="FILE")
    generate.add_argument(
        "--split",
        default="train",
        help="train (default), validation, test, ood or super_resolution",
    )
    generate.add_argument(
        "--profile", default="quick", help=f"{', '.join(PROFILES)} (default: quick)"
    )
    for name in ("samples", "frames", "points", "seed"):
        generate.add_argument(f"--{name}", type=int, metavar="N", help="default: the profile's")
    add_plugin_option(generate)

    download = action("download", "Fetch one of PDEBench's files, and verify its checksum")
    download.add_argument("name", nargs="?", help="its file name; leave it out to list them")
    download.add_argument(
        "--out", default=".", metavar="PATH", help="a folder or file (default: here)"
    )
    download.add_argument(
        "--archive", default=ARCHIVE, metavar="URL", help="a mirror, which serves URL/ID"
    )


def execute(options: Namespace) -> int:
    {"inspect": _inspect, "generate": _generate, "download": _download}[options.action](options)
    return 0


def _inspect(options: Namespace) -> None:
    from bench.inspection import as_text, draw_sample, inspect
    from bench.resolving.files import Source

    names = ("files", "key", "input_key", "axes", "periodic")
    files = Source(**{name: getattr(options, name) for name in names}).to_files()
    facts = inspect(files)
    if options.draw:
        draw_sample(files, options.sample, Path(options.draw))
    print(json.dumps(facts, indent=1) if options.json else as_text(facts))


def _generate(options: Namespace) -> None:
    from bench.exporting import export
    from bench.loading import generated_spec

    names = ("name", "split", "samples", "frames", "profile", "points", "seed")
    spec = generated_spec(*(getattr(options, name) for name in names))
    export(spec, Path(options.out).expanduser())
    print(f"Wrote {spec.samples:,} regenerated samples of {spec.name} to {options.out}")


def _download(options: Namespace) -> None:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

    from bench.datasets.download import download, is_published_version, published_files
    from bench.store.files import replacing

    files = published_files()
    if options.name is None:
        print("\n".join(files))
        return
    name = {Path(name).stem: name for name in files}.get(options.name, options.name)
    file, out = files[require("PDEBench file", name, files)], Path(options.out).expanduser()
    path = out if out.suffix in (".h5", ".hdf5") and not out.is_dir() else out / name
    if path.exists():
        if not is_published_version(path, file):
            raise BadInput(f"{path}: is not the published {name} (its MD5 differs); move it away")
        print(f"{path} is already here, and has the published checksum")
        return
    columns = *Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()
    progress = Progress(*columns, console=Console(stderr=True))
    bar = progress.add_task(name, total=None)

    def report(done: int, total: int | None) -> None:
        progress.start()
        progress.update(bar, completed=done, total=total)

    try:
        with replacing(path) as temporary, temporary.open("wb") as target:
            download(file, target, options.archive, report)
    finally:
        if progress.live.is_started:
            progress.stop()
    print(f"Wrote {path}, which has the published checksum")
