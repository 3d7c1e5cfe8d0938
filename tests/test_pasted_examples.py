"""An example in an error or a remedy is safe to paste: it either is right, or is refused."""

import re

import numpy as np
import pytest

from report.errors import InputError
from tests.support import COSTS, scored_table, study_results

KEYS = {"costs": COSTS, "models": {"m": {"column": "p"}}}


def labelled_table(negative, positive):
    table = scored_table(300)
    return table.assign(y=np.where(table["y"], positive, negative))


def test_the_example_of_a_positive_class_is_refused():
    table = labelled_table("ok", "fraud")
    with pytest.raises(InputError, match="'fraud', 'ok'") as error:
        study_results(table, **KEYS)
    (example,) = re.findall(r'positive = "(.*)"', str(error.value))
    with pytest.raises(InputError, match="is not a value"):
        study_results(table, positive=example, **KEYS)


def test_a_mistaken_class_is_not_corrected_to_its_opposite():
    with pytest.raises(InputError, match=r"Choose from 'left', 'not churned'\."):
        study_results(labelled_table("not churned", "left"), positive="churned", **KEYS)


def test_the_example_of_a_date_format_is_refused():
    table = scored_table(300).assign(day=[f"{10 + n % 9}-03-{11 + n % 7}" for n in range(300)])
    with pytest.raises(InputError, match="the year could come first or last") as error:
        study_results(table, validation={"time": "day"}, **KEYS)
    (example,) = re.findall(r'date_format = "(.*)"', str(error.value))
    with pytest.raises(InputError, match="strptime format"):
        study_results({"frame": table, "date_format": example}, validation={"time": "day"}, **KEYS)


def test_the_placeholder_of_a_reason_accepts_no_finding():
    with pytest.raises(InputError, match="your own reason"):
        study_results(scored_table(300), accept={"target_leak": "<reason>"}, **KEYS)
