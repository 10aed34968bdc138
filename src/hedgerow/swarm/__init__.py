"""BC-ExPSO on plain arrays. It minimises any function of a vector in [-1, 1]ⁿ."""
