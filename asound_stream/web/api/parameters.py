"""Parameters that several routes take."""

from typing import Annotated

from litestar.di import NamedDependency
from litestar.params import QueryParameter, SkipValidation

from asound_stream.web.view import View

Viewed = NamedDependency[SkipValidation[View]]
Name = Annotated[str, QueryParameter(description="An entity's name.")]
Of = Annotated[str | None, QueryParameter(description="Only this entity's.")]
Count = Annotated[int, QueryParameter(description="How many, at most.", ge=1, le=1_000)]
Connect = Annotated[
    int | None, QueryParameter(description="Connect this many top pairs, firing or not.", ge=1, le=10_000)
]
