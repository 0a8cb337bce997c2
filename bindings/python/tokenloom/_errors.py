"""An exception for each status of the C library. Each carries the library's message."""


class Error(Exception):
    """The base of the others."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class ArgumentError(Error, ValueError):
    """A wrong argument or option."""


class FileError(Error, OSError):
    """A file cannot be found, read or written."""


class FormatError(Error, ValueError):
    """A file or a text is malformed."""


class UnsupportedError(Error):
    """Well formed, but refused: the message names the part."""


class LimitError(Error):
    """Past a stated limit."""


class ContextError(Error):
    """More tokens than the context holds."""


class NetworkError(Error, OSError):
    """A download failed."""


class CancelledError(Error):
    """A callback stopped the work."""


class NoTokenError(Error):
    """No token can be chosen."""


class InvalidError(Error, ValueError):
    """A document fails its schema, or a guide does not allow a token."""


class DeviceError(Error):
    """A GPU was lost, or its driver failed."""


BY_STATUS: dict[str, type[Error]] = {
    "TL_ERR_MEMORY": OutOfMemoryError,
    "TL_ERR_ARGUMENT": ArgumentError,
    "TL_ERR_IO": FileError,
    "TL_ERR_FORMAT": FormatError,
    "TL_ERR_UNSUPPORTED": UnsupportedError,
    "TL_ERR_LIMIT": LimitError,
    "TL_ERR_CONTEXT": ContextError,
    "TL_ERR_NETWORK": NetworkError,
    "TL_ERR_CANCELLED": CancelledError,
    "TL_ERR_NO_TOKEN": NoTokenError,
    "TL_ERR_INVALID": InvalidError,
    "TL_ERR_DEVICE": DeviceError,
}
