"""Exceptions. A `status` is the exit code that ferry-poisson would give."""


class Error(Exception):
    """Ferry could not do what was asked."""
    status = 3


class InputError(Error, ValueError):
    """An argument, or a value in an array, is wrong."""
    status = 2


class CompileError(InputError):
    """A stencil's code is wrong. The message is the compiler's."""


class NotConverged(Error):
    """From ferry.solve, which has no result to say so in."""
    status = 5


def exception_for(status: int, message: str) -> Error:
    kind = CompileError if " does not compile:\n" in message else InputError
    error = kind(message) if status == InputError.status else Error(message)
    error.status = status
    return error
