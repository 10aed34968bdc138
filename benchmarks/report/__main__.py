"""Usage: python -m benchmarks.report  (redraws the docs' tables and plots from benchmarks/results)"""

from benchmarks.report.pages import refresh

refresh()
