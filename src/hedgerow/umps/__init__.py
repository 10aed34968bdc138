"""UMPS undoes disguised spelling, the same way in training and in serving."""

from hedgerow.umps.cleaner import Umps, clean

__all__ = ["Umps", "clean"]
