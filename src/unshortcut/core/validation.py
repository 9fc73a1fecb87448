"""Converts pydantic's validation errors into one-line messages."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from unshortcut.core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

#: pydantic adds the name of a union's member, such as "constrained-int", to an error's location.
_UNION_MEMBER_PREFIXES = ("constrained-", "literal[", "function-")


def validate_model(model: type[Model], values: Mapping[str, Any], source: str) -> Model:
    """Validate `values` as a `model`. `source` says in the error message where they came from."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first_error = error.errors()[0]
        parts = [str(part) for part in first_error["loc"]]
        location = ".".join(part for part in parts if not part.startswith(_UNION_MEMBER_PREFIXES))
        if first_error["type"] == "extra_forbidden":
            raise InputError(f"In {source}, {location} is not a known setting.") from None
        raise InputError(f"In {source}, {location or 'a value'} is wrong: {first_error['msg']}.") from None
