"""Renders synthetic streets and trains the demo model on them."""
