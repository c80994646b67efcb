"""A step's text names the last step that ran, so every released name must stay, in its order."""

from pathlib import Path

from irexplorer.passes.pipeline import default_pipeline


def test_the_pipeline_still_has_every_released_step():
    released = Path(__file__).with_name("steps_version_1.txt").read_text().split()
    assert [step.position for step in default_pipeline().steps if step.position in released] == released
