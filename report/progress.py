"""How a build tells its caller what it is doing."""

from typing import Protocol


class Progress(Protocol):
    def step(self, what: str, done: int = 0, total: int = 0) -> None:
        """Work has started or, with `total`, has come this far."""

    def note(self, message: str) -> None:
        """Something that the user should know, such as an estimator's warning."""


class Silent:
    def step(self, what: str, done: int = 0, total: int = 0) -> None:
        pass

    def note(self, message: str) -> None:
        pass
