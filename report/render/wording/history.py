"""Earlier builds, each in its own unit."""

from dataclasses import replace

from report.render.formats import rounded, supported_places
from report.render.parts import joined
from report.render.voice import Voice
from report.render.wording.assumptions import SHARES
from report.render.wording.caveats import cost_name
from report.results.report import PastBuild, PastVerdict

_MOST_TOLD = 5


def _amount(value: float, build: PastBuild, say: Voice, digits: int | None = None) -> str:
    if build.unit is None:
        return say.amount(value, digits)
    if build.unit in ("errors", "units"):
        number, n = say.number(value, digits), 1 if value == 1 else 2
        if build.unit == "errors":
            return say.plural("{number} error", "{number} errors", n, number=number)
        return say.plural("{number} unit of error", "{number} units of error", n, number=number)
    return replace(say, currency=build.unit).money(value, digits)


def past_saving(build: PastBuild, verdict: PastVerdict, say: Voice) -> str | None:
    figure = verdict.at_volume or verdict.saving
    if verdict.model is None or figure.value is None:
        return None
    digits = max(supported_places(figure), 0)
    amount = _amount(rounded(figure).number, build, say, None if digits else 0)
    if verdict.at_volume and build.per:
        return say.rate(amount, build.per)
    return say("{amount} on the {cases} tested", amount=amount, cases=say.cases(build.test_rows))


def changed_assumptions(before: PastBuild, now: PastBuild, say: Voice) -> str:
    def shown(key: str, build: PastBuild) -> str:
        value = build.stated.get(key)
        if value is None or isinstance(value, str):
            return say.quote(value) if value else say("none")
        if key == "volume" and build.per:
            return say.rate(say.number(value), build.per)
        return say.share(value) if key in SHARES or key.startswith("limits.") else _amount(value, build, say)

    changes = [
        say("{name}: {before} to {now}", name=cost_name(key, say), before=shown(key, before), now=shown(key, now))
        for key in before.stated | now.stated
        if (before.stated.get(key) or 0) != (now.stated.get(key) or 0) or (key == "volume" and before.per != now.per)
    ]
    return joined(
        say("The unit of money has changed, so the savings cannot be compared.") if before.unit != now.unit else None,
        say("Changed: {changes}.", changes="; ".join(changes[:_MOST_TOLD]) + "; …" * (len(changes) > _MOST_TOLD))
        if changes
        else None,
    )
