"""Why something was not recorded, or must not be done. No message holds a value."""


class GlassBoxError(Exception):
    """The base of the runtime's errors."""


class UndigestableError(GlassBoxError, TypeError):
    """A value's content cannot be told, so no digest could stand for it."""


class UnrestorableError(GlassBoxError, TypeError):
    """A stored value cannot be given back as the type that it had, so no replay may use it."""


class PolicyViolationError(GlassBoxError):
    """A call lacks what its effect demands. It is recorded as BLOCKED, and the tool did not run."""


class NoRunError(GlassBoxError):
    """Work was to be recorded outside a run, or after its run had ended."""


class ValueStoreError(GlassBoxError):
    """The value store did not take a value."""
