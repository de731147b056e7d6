"""What the package raises. Each message names the cause and the mend."""


class ExportError(Exception):
    """The model was not exported, and any earlier file at the path is untouched."""


class CardError(ExportError):
    """The card is malformed, or does not describe the model."""


class CheckError(ExportError):
    """The file does not compute what the model does."""
