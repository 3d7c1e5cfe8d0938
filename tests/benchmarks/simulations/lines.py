"""One line of the simulations' table."""

from dataclasses import dataclass, replace

from scipy.stats import binom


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

    def loosened(self, studies):
        """With the bounds that a rate at its own bound passes 999 times in 1,000, over so few studies."""
        least = self.least and binom.ppf(0.001, studies, self.least) / studies
        most = self.most and binom.isf(0.001, studies, self.most) / studies
        return replace(self, least=least, most=most)

    def __str__(self):
        bound = f"≥ {self.least:.0%}" if self.least else f"≤ {self.most:.0%}" if self.most else "no bound"
        mark = "" if self.holds else "  FAILS"
        return f"{self.claim:26}{self.setting:62}{self.value:7.1%}  {bound:9}{self.remark}{mark}"
