"""The profiles and built-in suites. Light enough for `--help`."""

from pathlib import Path

_HERE = Path(__file__).parent

PROFILES = {
    name: _HERE / "profiles" / f"{name}.toml" for name in ("smoke", "quick", "standard", "paper")
}
SUITES = {path.stem: path for path in sorted((_HERE / "suites").glob("*.toml"))}
