"""Support tickets, with a model's probability for each of three teams."""

import numpy as np
import pandas as pd

from report.examples import as_csv

_N_TICKETS = 4000
_TEAM_SHARES = {"billing": 0.4, "fraud": 0.1, "technical": 0.5}
# How far a ticket's evidence for its own team stands out, in standard deviations of the noise.
_SEPARATION = 2.0


def make_files() -> dict[str, bytes]:
    """Return tickets.csv, whose probabilities follow from Bayes' rule and so are well calibrated."""
    rng = np.random.default_rng(0)
    teams = np.array(list(_TEAM_SHARES))
    shares = np.array(list(_TEAM_SHARES.values()))
    true_team = rng.choice(teams, _N_TICKETS, p=shares)
    evidence = rng.normal(size=(_N_TICKETS, len(teams))) + _SEPARATION * (true_team[:, None] == teams)
    odds = shares * np.exp(_SEPARATION * evidence)
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    tickets = pd.DataFrame(probabilities.round(4), columns=teams).add_prefix("p_")
    tickets.insert(0, "team", true_team)
    return {"tickets.csv": as_csv(tickets)}
