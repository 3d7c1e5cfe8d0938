"""The workbook's first sheet: each verdict, and its saving as counts times costs that can be edited."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from report.measure.prices import two_class_shares
from report.render.formats import one_line
from report.render.outline import Outline
from report.render.parts import number_of
from report.render.sections.policy import ZONES
from report.render.voice import Voice, kind_of
from report.render.wording.caveats import cost_name
from report.render.wording.verdict import deciding
from report.results.option import Option
from report.results.study import Study

_AMOUNT = "#,##0.00"
# By true class, then pass, review and act. They are those of `two_class_shares`, with each cost by its key.
_OUTCOMES = (
    (
        "{true_negative}",
        "{review}+{review_accuracy}*{true_negative}+(1-{review_accuracy})*({false_positive}+{action})",
        "{false_positive}+{action}",
    ),
    (
        "{false_negative}",
        "{review}+{review_accuracy}*({true_positive}+{action}+(1-{success_rate})*{false_negative})"
        "+(1-{review_accuracy})*{false_negative}",
        "{true_positive}+{action}+(1-{success_rate})*{false_negative}",
    ),
)


@dataclass(frozen=True)
class _Line:
    title: str
    count: float
    cost: float
    each: str = ""
    """The cost of one, as a formula over the assumptions. Without it, that is the mean."""


def write_summary(sheet: Any, outline: Outline, style: Any) -> None:
    sheet.set_column(0, 0, 52)
    sheet.set_column(1, 3, 18)
    sheet.write_string(0, 0, outline.title, style(bold=True, font_size=14))
    sheet.write_string(1, 0, " · ".join(filter(None, (outline.stamp, outline.confidentiality))))
    sheet.write_string(2, 0, outline.say("Shaded cells can be edited. The decisions stay as they were tested."))
    page = _Page(sheet, style, 4)
    for summary, study in zip(outline.summaries, outline.results.studies.values(), strict=True):
        page.text(f"{summary.title}: {summary.badge}", bold=True, font_size=12)
        page.text(summary.headline)
        _sums(page, study, outline.say.about(study))
        page.row += 1


@dataclass
class _Page:
    sheet: Any
    style: Any
    row: int

    def text(self, *texts: str, **look: Any) -> None:
        for column, text in enumerate(texts):
            self.sheet.write_string(
                self.row, column, one_line(text), self.style(**look, align="right" if column else "left")
            )
        self.row += 1

    def put(self, column: int, value: float, formula: str = "", **look: Any) -> str:
        """Returns its address. A formula has its value too, for a viewer that does not calculate."""
        if formula:
            self.sheet.write_formula(self.row, column, f"={formula}", self.style(num_format=_AMOUNT, **look), value)
        else:
            self.sheet.write_number(self.row, column, value, self.style(num_format="#,##0.00##", bg_color="#fff6dd"))
        return f"{'ABCD'[column]}{self.row + 1}"

    def line(self, title: str, value: float, formula: str = "", **look: Any) -> str:
        address = self.put(3, value, formula, **look)
        self.text(title, **look)
        return address


def _sums(page: _Page, study: Study, say: Voice) -> None:
    verdict, given, rows = deciding(study), study.assumptions, study.rows.test
    if verdict.model is None or verdict.saving.value is None:
        return
    names = (verdict.against, verdict.model)
    lines = {name: [line for line in _lines(study.options[name], study, say) if line.count] for name in names}
    stated = {key: price.mean for key, price in given.costs.items()}
    stated |= {"success_rate": given.success_rate, "review_accuracy": given.review_accuracy}
    formulas = "".join(line.each for own in lines.values() for line in own)
    cells = {key: page.line(cost_name(key, say), value) for key, value in stated.items() if f"{{{key}}}" in formulas}
    totals, values = [], []
    for name, own in lines.items():
        page.text(say.label(name), say("Count"), say("Cost of each"), say("Cost"), bold=True, bottom=1)
        first = page.row + 1
        for line in own:
            count = page.put(1, line.count)
            each = page.put(2, line.cost / line.count, line.each.format_map({"action": 0} | cells))
            page.line(line.title, line.cost, f"{count}*{each}")
        values.append(sum(line.cost for line in own))
        totals.append(page.line(say("Cost"), values[-1], f"SUM(D{first}:D{page.row})" if own else "0", bold=True))
    saving, saved = values[0] - values[1], "-".join(totals)
    tested = say("Saving on the {cases} tested", cases=say.cases(rows))
    saved = page.line(tested, saving, saved, bold=True)
    if given.volume:
        count = page.line(say.rate(say("{Units}"), given.volume.per), given.volume.count)
        saving *= say.scale()
        saved = page.line(say.rate(say("Saving"), given.volume.per), saving, f"{saved}*{count}/{rows}", bold=True)
    if verdict.payback:
        running = page.line(say("Extra running costs"), verdict.payback.running_cost)
        page.line(
            say("Saving after running costs"), saving - verdict.payback.running_cost, f"{saved}-{running}", bold=True
        )


def _lines(option: Option, study: Study, say: Voice) -> Iterator[_Line]:
    given, rows, cost = study.assumptions, study.rows.test, number_of(option.test["cost"]) or 0
    prices = {key: price.mean for key, price in given.costs.items()}
    constant = not given.formula and not any(price.expression for price in given.costs.values())
    mae, bias = (number_of(option.test.get(key)) for key in ("mae", "bias"))
    if option.confusion:
        yield from _cells(option, study, say, live=constant and kind_of(study).acts)
    elif constant and mae is not None and bias is not None and "over" in prices:
        for key, units in (("over", rows * (mae + bias) / 2), ("under", rows * (mae - bias) / 2)):
            yield _Line(cost_name(key, say), units, units * prices[key], f"{{{key}}}")
    elif constant and prices.get("outcome"):
        acted = option.zones["act"].share * rows
        yield _Line(cost_name("action", say), acted, acted * prices["action"], "{action}")
        rest = cost - acted * prices["action"]
        yield _Line(cost_name("outcome", say), rest / prices["outcome"], rest, "{outcome}")
    else:
        yield _Line(say("{Units}"), rows, cost)


def _cells(option: Option, study: Study, say: Voice, *, live: bool) -> Iterator[_Line]:
    assert option.confusion
    given = study.assumptions
    decisions = [*map(say, ZONES.values())] if kind_of(study).acts else [*study.classes, say(ZONES["review"])]
    for true, (counts, costs) in enumerate(zip(option.confusion.counts, option.confusion.costs, strict=True)):
        for action, (count, cost) in enumerate(zip(counts, costs, strict=True)):
            title = f"{say.called(study.classes[true])} → {say.called(decisions[action])}"
            if not live:
                yield _Line(title, count or float(bool(cost)), cost)
                continue
            # A count is rounded, and lacks the weight of a prevalence. Its cost has the whole truth.
            amounts = {key: price.mean for key, price in given.costs.items()}
            shares = two_class_shares(success_rate=given.success_rate, review_accuracy=given.review_accuracy)
            each = sum(shares[key][true, action] * amount for key, amount in amounts.items())
            yield _Line(title, round(cost / each, 9) if each else count, cost, _OUTCOMES[true][action])
