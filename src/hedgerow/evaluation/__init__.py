"""`evaluate`: how well any classifier labels a file, by group and beside another."""
