"""The profiles, the built-in suites and lists of names. Light enough for `--help`."""

from pathlib import Path

_HERE = Path(__file__).parent

PROFILES = {
    name: _HERE / "profiles" / f"{name}.toml" for name in ("smoke", "quick", "standard", "paper")
}
SUITES = {path.stem: path for path in sorted((_HERE / "suites").glob("*.toml"))}


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
