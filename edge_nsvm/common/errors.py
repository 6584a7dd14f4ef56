"""The exceptions for faults that a user can mend."""


class EdgeNsvmError(ValueError):
    """Bad input or a missing resource. The message names the file, the cause and any remedy."""


class OptionError(EdgeNsvmError):
    """Options that do not go together."""
