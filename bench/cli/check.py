"""Test that a model obeys the contract, in each dimension that it declares."""

from argparse import ArgumentParser, Namespace

from bench.cli.options import add_plugin_option, add_set_option, overrides

MARKS = {True: "ok", False: "FAIL", None: "skip"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a name from `list models`, or one that a plugin registers")
    add_plugin_option(parser)
    add_set_option(parser)


def execute(options: Namespace) -> int:
    from bench.checking import check

    verdicts = check(options.model, settings=overrides(options.set))
    for dims, results in verdicts.items():
        print(f"{options.model} in {dims}D")
        for result in results:
            print(
                f"  {MARKS[result.passed]:4}  {result.check}{result.advice and ': '}{result.advice}"
            )
    failed = sum(result.passed is False for results in verdicts.values() for result in results)
    print(f"{failed} to fix." if failed else f"{options.model} obeys the contract.")
    return 1 if failed else 0
