"""Peers, baselines and the paper's tables. Run each from the repository's root, with `python -m`."""
