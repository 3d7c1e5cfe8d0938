"""One line of the simulations' table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    claim: str
    setting: str
    value: float
    least: float | None = None
    most: float | None = None
    remark: str = ""

    @property
    def holds(self):
        return (self.least is None or self.value >= self.least) and (self.most is None or self.value <= self.most)

    def __str__(self):
        bound = f"≥ {self.least:.0%}" if self.least else f"≤ {self.most:.0%}" if self.most else "no bound"
        mark = "" if self.holds else "  FAILS"
        return f"{self.claim:26}{self.setting:62}{self.value:7.1%}  {bound:9}{self.remark}{mark}"
