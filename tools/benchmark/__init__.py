"""Runs Blindspot and its peers in turn. See docs/performance.md."""
