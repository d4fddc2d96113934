"""The catalog's account of DataHub's model agrees with DataHub's SDK."""

from __future__ import annotations

import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import requests
from fastavro.schema import to_parsing_canonical_form

if TYPE_CHECKING:
    from harness.process import Server

DATA = Path(__file__).parents[2] / "crates" / "catalog" / "data"


def test_the_registry_serves_the_sdks_change_log_layout(catalog: Server) -> None:
    sdk = files("datahub.metadata.schemas") / "MetadataChangeLog.avsc"
    expected = to_parsing_canonical_form(json.loads(sdk.read_text()))
    for schema_id in (18, 19):
        url = f"{catalog.url}/schema-registry/api/schemas/ids/{schema_id}"
        served = json.loads(requests.get(url, timeout=10).json()["schema"])
        assert to_parsing_canonical_form(served) == expected


def test_the_committed_entity_model_is_the_sdks() -> None:
    printed = subprocess.check_output([sys.executable, DATA / "model.py"], text=True)
    assert printed == (DATA / "model.json").read_text()
