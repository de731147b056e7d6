"""Exports a PyTorch model with its card for Blindspot, and checks the file against the model."""

from .card import validate_card
from .errors import CardError, CheckError, ExportError
from .exporting import Report, export

__all__ = ["CardError", "CheckError", "ExportError", "Report", "export", "validate_card"]
