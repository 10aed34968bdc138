"""Attacks, and the one place that scores them. Attacks propose and the audit decides."""
