"""What was chosen, and by which methods it was judged. `verify` applies these and chooses nothing."""

from typing import Annotated

from pydantic import WrapSerializer

from report.results.base import Record
from report.results.option import Policy

# There are hundreds of them, and most of a policy's keys are idle.
_Brief = Annotated[
    Policy,
    WrapSerializer(
        lambda policy, dump: {k: v for k, v in dump(policy).items() if v is not None and (k, v) != ("on", "score")}
    ),
]


class Choice(Record):
    policies: dict[str, _Brief]
    model: str | None = None


class Methods(Record):
    """By name; see docs/method.md. The defaults are those of the builds that name none."""

    intervals: str = "dirichlet_jackknife"
    verdict: str = "every_baseline"
