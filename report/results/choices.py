"""What was chosen, and by which methods it was judged. `verify` applies these and chooses nothing."""

from typing import Any

from pydantic import SerializerFunctionWrapHandler, field_serializer

from report.results.base import Record
from report.results.option import Policy


class Choice(Record):
    policies: dict[str, Policy]
    model: str | None = None

    # On the field: `Policy` refers to itself, so pydantic would apply an annotation of it to every policy.
    @field_serializer("policies", mode="wrap")
    def _briefly(self, policies: dict[str, Policy], dump: SerializerFunctionWrapHandler) -> dict[str, dict[str, Any]]:
        """There are hundreds of them, and most of a policy's keys are idle."""
        return {
            name: {key: value for key, value in keys.items() if value is not None and (key, value) != ("on", "score")}
            for name, keys in dump(policies).items()
        }


class Methods(Record):
    """By name; see docs/method.md. The defaults are those of the builds that name none."""

    intervals: str = "dirichlet_jackknife"
    verdict: str = "every_baseline"
