"""A key under the wrong heading is named, with where it belongs."""

import pytest

from tests.project import STUDY_TOML


@pytest.mark.parametrize("heading", ["[studies.returns.baselines]\nold.rule", "[studies.returns.baselines.old]\nrule"])
def test_a_studys_key_below_a_models_heading(project, heading):
    project.write(f'{STUDY_TOML}{heading} = "risk > 1"\nvolume = {{ count = 5, per = "day" }}')
    assert project.build(code=2).err.count("volume: this key belongs to the study, but comes after") == 1
