"""The Tune sweep over rates, and choosing the versions from it."""
