"""Each example checks itself against float64, and exits if it is wrong."""

from examples import fp8_training_step, transformers_moe
from tests.support.gpu import requires_gpu

pytestmark = requires_gpu


def test_a_transformers_model_runs_and_trains(capsys):
    transformers_moe.main()
    printed = capsys.readouterr().out
    assert printed.count("relative error") == 7
    assert "the loss went from" in printed


def test_a_training_step_in_fp8(fp8_route, capsys):
    fp8_training_step.main()
    assert capsys.readouterr().out.count("relative error") == 3
