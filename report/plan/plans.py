"""Each study's plan, whatever its kind."""

from report import limits
from report.config import checks
from report.config.report import Config, home
from report.errors import Problems
from report.kinds import kinds_for
from report.plan.evaluation import Plan
from report.progress import Progress


def plans(config: Config, problems: Problems, progress: Progress) -> dict[str, Plan]:
    """Of the studies that are sound. The faults of the others are added to `problems`."""
    made: dict[str, Plan] = {}
    for name, study in config.studies.items():
        progress.step(f"Reading the data of {name}")
        faults = [f"studies.{name}.{fault}" for fault in checks.faults(study)]
        problems.found += faults
        with problems.noted(f"studies.{name}."):
            plan = kinds_for(study.kind)[0].planner(study, home(config), config.seed)
            made |= {} if faults else {name: plan}
    if (fits := sum(plan.fits for plan in made.values())) > limits.ALL_FITS:
        problems.found.append(
            f"studies: they need up to {fits:,} fits, and at most {limits.ALL_FITS:,} are allowed. "
            "Use fewer folds, repeats, models or points to search."
        )
    return made
