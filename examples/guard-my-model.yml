# Copy to .github/workflows/. A pull request fails if it makes my_model.py less accurate or slower.
# Both versions run on one machine, since times from two cannot be compared.
name: guard my model
on: pull_request
permissions:
  contents: read

env:
  # Where pip finds operator-bench: git+URL@COMMIT, set as a variable of your repository.
  BENCH: ${{ vars.OPERATOR_BENCH }}
  RUN: >-
    python -m bench run --suite sequential_1d --tasks burgers_1d --methods scratch
    --models my_model --seeds 3

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { path: new }
      - uses: actions/checkout@v4
        with: { path: base, ref: "${{ github.event.pull_request.base.sha }}" }
      - uses: actions/setup-python@v5
        with: { python-version: "3.14" }
      - run: pip install "$BENCH"
      - run: $RUN --plugin base/my_model.py --out runs/base
      - run: $RUN --plugin new/my_model.py --out runs/new
      - run: python -m bench compare runs/base runs/new
