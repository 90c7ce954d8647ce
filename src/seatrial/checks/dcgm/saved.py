"""`seatrial judge dcgm`: one node's saved `dcgmi diag -j`."""

from pathlib import Path

from seatrial.checks.context import SavedContext
from seatrial.checks.dcgm.needs import required_tests
from seatrial.checks.dcgm.results import judge_diagnosis, read_diagnosis
from seatrial.fleet.nvidia.scripts import Section, Transcript, saved_output
from seatrial.fleet.tally import Tally
from seatrial.verdicts import Verdict
from seatrial.wording import count


def judge_saved(file: Path, context: SavedContext) -> Verdict:
    """Judges the tests of the recipe's level, and those of a higher one that the file lists."""
    name, text = saved_output(file)
    tally, settings = Tally([name]), context.recipe_for(context.machine).diagnostics
    if not (diagnosis := read_diagnosis(tally, name, Section(text))):
        return tally.verdict()
    wanted = {*required_tests(settings.dcgm_level), *(r.test for r in diagnosis.results)}
    tests = [test for test in required_tests(4) if test in wanted]
    gpus = context.machine.gpus_per_node if context.machine else len(diagnosis.gpus) or 1
    judge_diagnosis(tally, Transcript(name, {}), diagnosis, tests, gpus, settings.dcgm_notes)
    return tally.verdict([f"needs {', '.join(tests)} on {count(gpus, 'GPU')}"])


KINDS = {"dcgm": judge_saved}
