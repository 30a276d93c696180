"""Reading the small validated documents: manifests, corpus indexes and recipes."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from timbrel.errors import TimbrelError


class Settings(BaseModel):
    """A frozen group of settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def read_text(path: Path) -> str:
    """A text file that a person may have saved."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TimbrelError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise TimbrelError(f"{path}: not valid TOML: {error}") from None


def validate[Document: BaseModel](data: Any, schema: type[Document], origin: object) -> Document:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise TimbrelError(f"{origin}: {key + ': ' if key else ''}{first['msg']}") from None


def check_format(found: object, newest: int, what: str) -> None:
    if not isinstance(found, int) or found < 1:
        raise TimbrelError(f"{what} has no valid format version")
    if found > newest:
        raise TimbrelError(
            f"{what} has format {found}, but this Timbrel reads up to {newest}; upgrade Timbrel"
        )


def read_versioned[Document: BaseModel](
    path: Path,
    schema: type[Document],
    newest: int,
    kind: str,
    migrate: Callable[[dict], dict] = dict,
) -> Document:
    """Read a JSON document that carries its version under "format"."""
    if not path.is_file():
        raise TimbrelError(f"{path.parent}: not a {kind} (it has no {path.name})")
    try:
        data = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise TimbrelError(f"{path}: damaged (not a JSON object)") from None
    check_format(data.get("format"), newest, f"{path.parent}: the {kind}")
    return validate(migrate(data), schema, path)
