"""The docs' tables and plots, made from the result files."""
