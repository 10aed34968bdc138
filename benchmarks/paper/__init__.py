"""The paper's tables and figures, rerun. `python -m benchmarks.paper --help` lists them."""
