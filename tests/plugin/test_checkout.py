import pytest

from support.files import write


@pytest.mark.slow
def test_a_file_outside_the_checkout_as_a_flag_s_value_causes_no_warning(seatrial, tmp_path):
    """pytest takes the file for a test path, so it is started a second time."""
    write(tmp_path / "outside/pytest.ini", "")
    program = write(tmp_path / "outside/resume", "#!/bin/sh\n")
    program.chmod(0o755)
    run = seatrial.pytest("-k", "recipe", "--resume-program", program, "--collect-only")
    assert run.code == 0 and "validators/conformance/" in run.stdout, run.output
    assert "Warning" not in run.output
