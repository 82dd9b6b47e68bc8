import json

import pytest
from click.testing import CliRunner

from edgebench_agent.cli.explain import explain
from edgebench_agent.results.explain.token_rate import parse_model_size


def ask(*words):
    return CliRunner().invoke(explain, words)


@pytest.mark.parametrize(
    ("device", "rate", "size", "ratio", "possible", "said"),
    [
        ("AGX Orin 64GB", "6.84", "18.48 GiB", 0.66, True, "possible, and usual"),
        ("Orin Nano 8GB Super", "19.14", "8B int4", 0.79, True, "possible, and usual"),
        ("Orin Nano 8GB Super", "165", "100MB", 0.16, True, "So small a model"),
        ("AGX Orin 64GB", "1.5 t/s", "19.8GB", 0.15, True, "layers left on the CPU"),
        ("AGX Orin 64GB", "11", "19.8GB", 1.06, None, "input embedding"),
        ("AGX Orin 64GB", "201.73", "19.8GB", 19.5, False, "It may be the prefill rate"),
    ],
)
def test_a_figure_is_held_against_the_ceiling(device, rate, size, ratio, possible, said):
    done = ask("--device", device, "--tokens-per-second", rate, "--model-size", size, "--format", "json")
    answer = json.loads(done.output)
    assert (answer["bandwidth_ratio"], answer["possible"]) == (pytest.approx(ratio, abs=0.006), possible)
    assert said in " ".join(answer["explanation"])


def test_a_name_that_fits_several_devices_is_judged_for_each():
    answer = json.loads(ask("Orin", "Nano", "22", "tok/s", "--model-size", "4.2GB", "--format", "json").output)
    verdicts = {one["device"]: one["possible"] for one in answer["candidates"]}
    assert (verdicts["Jetson Orin Nano 8GB"], verdicts["Jetson Orin Nano 8GB Super"]) == (False, True)
    assert answer["possible"]


def test_a_size_alone_gives_the_ceiling():
    assert "at most 10.3 tokens/s" in " ".join(ask("AGX Orin 64GB", "--model-size", "19.8 GB").output.split())


def test_only_active_experts_count():
    assert parse_model_size("30B-A3B Q8_0") == 3e9 * 8.5 / 8


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--tps", "19"], "Add --model-size"),
        (["--tps", "19,1", "--model-size", "4GB"], "with no comma"),
        (["--tps", "19", "--model-size", "8B"], "like '8B Q4_K_M'"),
        (["--tps", "19", "--model-size", "4GB", "--tflops", "3"], "one figure at a time"),
    ],
)
def test_a_question_that_cannot_be_answered_says_what_it_lacks(words, said):
    done = ask("--device", "AGX Orin 64GB", *words)
    assert (done.exit_code, said in " ".join(done.output.split())) == (2, True)
