"""Records an agent's decisions through OpenTelemetry, so that GlassBox can recall them.

A `Run` is one decision of an `Agent`: it takes an input, observes `Evidence`, calls `Tool`s and
`Model`s, and ends with an output. Each becomes a span or a span event that holds digests and names,
never a value. The application brings its own OpenTelemetry SDK and exporter. `glassbox.replay`
runs the same agent again, on recorded and corrected values.

Ids, names and versions are sent as they are, so keep raw values out of them.
"""

from glassbox.call import Call, ModelCall, Safeguards
from glassbox.decorators import model, tool
from glassbox.digests import Digester
from glassbox.errors import (
    GlassBoxError,
    NoRunError,
    PolicyViolationError,
    UndigestableError,
    UnrestorableError,
    ValueStoreError,
)
from glassbox.events import RuntimeEvent, Sink
from glassbox.evidence import Evidence, Role
from glassbox.gate import Answer, Gate, Ruling, Rulings
from glassbox.normal_form import digest_as
from glassbox.pins import Agent, Effect, Model, Tool
from glassbox.recorder import Recorder
from glassbox.restore import restore_as
from glassbox.run import Run, current_run
from glassbox.s3 import S3Store
from glassbox.scope import declare, observe, read
from glassbox.store import DirectoryStore, ValueStore

__all__ = [
    "Agent",
    "Answer",
    "Call",
    "Digester",
    "DirectoryStore",
    "Effect",
    "Evidence",
    "Gate",
    "GlassBoxError",
    "Model",
    "ModelCall",
    "NoRunError",
    "PolicyViolationError",
    "Recorder",
    "Role",
    "Ruling",
    "Rulings",
    "Run",
    "RuntimeEvent",
    "S3Store",
    "Safeguards",
    "Sink",
    "Tool",
    "UndigestableError",
    "UnrestorableError",
    "ValueStore",
    "ValueStoreError",
    "current_run",
    "declare",
    "digest_as",
    "model",
    "observe",
    "read",
    "restore_as",
    "tool",
]
