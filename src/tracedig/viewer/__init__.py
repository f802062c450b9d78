"""Serves the report's pages from a store, on this machine only, and keeps a reader's corrections."""

from tracedig.viewer.server import Viewer

__all__ = ["Viewer"]
