"""Algorithm 3: search, cut, zero and freeze, retrain, and keep or roll back."""
