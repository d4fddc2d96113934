"""Prints model.json: the names in DataHub's entity model, as the installed SDK knows them."""

import json
from typing import Any

from datahub.metadata.schema_classes import ASPECT_NAME_MAP, KEY_ASPECTS, FabricTypeClass


def model() -> dict[str, list[Any]]:
    # The types that hold a server's own settings are of no use without the server.
    keys = {name: key for name, key in KEY_ASPECTS.items() if not name.startswith("dataHub")}
    entities: dict[str, dict[str, Any]] = {
        name: {
            "key": key.ASPECT_NAME,
            "members": [field.name for field in key.RECORD_SCHEMA.fields],
            "aspects": sorted(set(key.ASPECT_INFO["entityAspects"]) & set(ASPECT_NAME_MAP)),
        }
        for name, key in sorted(keys.items())
    }
    names = {name for entity in entities.values() for name in [entity["key"], *entity["aspects"]]}
    return {
        "environments": sorted(name for name in vars(FabricTypeClass) if name.isupper()),
        "entities": [{"name": name, **entity} for name, entity in entities.items()],
        "aspects": [aspect(name) for name in sorted(names)],
    }


def aspect(name: str) -> dict[str, Any]:
    schema = ASPECT_NAME_MAP[name].RECORD_SCHEMA
    described = {
        "name": name,
        "record": schema.fullname.replace(".pegasus2avro", ""),
        "required": [field.name for field in schema.fields if not field.has_default],
    }
    if ASPECT_NAME_MAP[name].ASPECT_TYPE == "timeseries":
        described["timeseries"] = True
    return described


def one_per_line(section: str, items: list[Any]) -> str:
    lines = ",\n".join(f"    {json.dumps(item)}" for item in items)
    return f'  "{section}": [\n{lines}\n  ]'


if __name__ == "__main__":
    print("{\n" + ",\n".join(one_per_line(*section) for section in model().items()) + "\n}")
