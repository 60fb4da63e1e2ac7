"""Errors that a user is meant to read. Each names the cause and the remedy, and carries the command's exit status."""


class RancError(Exception):
    """The base of every error that is shown without a traceback."""

    exit_status = 1


class InputError(RancError, ValueError):
    """A local file, setting or argument cannot be used."""

    exit_status = 2


class PeerError(RancError):
    """A peer failed, refused or broke the protocol."""

    exit_status = 3


class AuditError(RancError):
    """An audit check failed, or the log cannot be written."""

    exit_status = 4
