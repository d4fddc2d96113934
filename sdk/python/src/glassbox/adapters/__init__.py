"""Adapters record a framework's tool and model calls on the current run.

The application starts that run around the framework's own entry point, because only it knows what
the decision's id, input and output are. Each adapter needs its framework installed.
"""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from glassbox.call import Call, ModelCall, Safeguards
from glassbox.errors import UndigestableError
from glassbox.pins import Model, Tool
from glassbox.run import current_run

__all__ = ["Declarations", "Safeguarding"]

Safeguarding: TypeAlias = Callable[[Tool, Mapping[str, Any]], Safeguards | None]
"""Given a tool and the arguments that the model chose, says what the call brings."""

# The error type of a tool that returned an error, where a raised one would have had its own.
TOOL_ERROR = "ToolError"
# Stands for a name that matches no tool, which is the model's own text and so a raw value.
NO_SUCH_TOOL = "unknown"

_log = logging.getLogger(__name__)


class Declarations:
    """What the application knows of the tools and models that a framework calls by name.

    A tool that is not declared has an unknown effect, and neither it nor such a model has pins.
    """

    def __init__(
        self,
        tools: Iterable[Tool] = (),
        *,
        models: Iterable[Model] = (),
        safeguards: Safeguarding | None = None,
    ) -> None:
        self._tools = {tool.id: tool for tool in tools}
        self._models = {model.id: model for model in models}
        self._safeguards = safeguards

    def call(self, name: str, arguments: Mapping[str, Any], recorded: object = None) -> Call:
        """A call on the current run. `recorded` is digested in place of the arguments, if given."""
        tool = self._tools.get(name) or Tool(name)
        safeguards = self._safeguards(tool, arguments) if self._safeguards else None
        return current_run().call(tool, arguments if recorded is None else recorded, safeguards)

    def chat(self, name: str, prompt: object = None) -> ModelCall:
        """A model call on the current run. A prompt that is refused only rules out a replay."""
        model = self._models.get(name) or Model(name)
        try:
            return current_run().chat(model, prompt)
        except UndigestableError as refusal:
            _log.warning("the prompt of the model %s is not recorded: %s", name, refusal)
            return current_run().chat(model)
