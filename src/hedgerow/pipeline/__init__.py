"""Putting the stages of a build, or of an audit, in order."""
