import doctest

import pytest

from report.measure import confusion, ranking


@pytest.mark.parametrize("module", [confusion, ranking])
def test_the_examples_in_the_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed
