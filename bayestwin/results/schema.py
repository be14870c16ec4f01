"""The JSON Schema of results.json. `python -m bayestwin.results.schema` writes it again."""

from pathlib import Path
from typing import Any

import msgspec

from bayestwin.results.records import FORMAT_VERSION, Result
from bayestwin.results.storage import to_json

SCHEMA_FILE = Path(__file__).with_name(f"results-{FORMAT_VERSION}.schema.json")


def schema_of_records() -> dict[str, Any]:
    """It allows unknown keys, as a version of the format may gain optional ones."""
    definitions = msgspec.json.schema(Result)["$defs"]
    result = definitions.pop("Result")
    result["properties"]["format_version"] = {"const": FORMAT_VERSION}
    result["required"].insert(0, "format_version")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **result,
        "title": f"bayestwin results, format version {FORMAT_VERSION}",
        "$defs": definitions,
    }


if __name__ == "__main__":
    SCHEMA_FILE.write_text(to_json(schema_of_records()), encoding="utf-8")
