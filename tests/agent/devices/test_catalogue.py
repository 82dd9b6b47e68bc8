import pytest

from edgebench_agent.devices.catalogue import architecture_of, devices, own_device


@pytest.mark.parametrize(
    ("name", "capability", "fp16"),
    [
        ("NVIDIA Tegra X1", "5.3", 256),
        ("Xavier", "7.2", 1024),
        ("Orin", "8.7", 2048),
        ("NVIDIA Thor", "11.0", 8192),
        ("Quadro RTX 4000", "7.5", 1024),
        ("TITAN RTX", "7.5", 1024),
        ("A100-SXM4-40GB", "8.0", 2048),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "12.0", 1024),
        ("Apple M2 Pro", None, 256),
    ],
)
def test_a_chip_is_found_by_the_name_that_its_driver_gives(name, capability, fp16):
    assert architecture_of(name, capability).flop_per_sm_per_clock["fp16"] == fp16


@pytest.mark.parametrize("name", ["AMD Radeon RX 7900 XTX", "Radeon RX 9070", "Intel(R) Arc(TM) A770 Graphics"])
def test_another_makers_chip_has_no_row_whatever_capability_it_reports(name):
    capabilities = {device.architecture.compute_capability for device in devices()}
    assert {"11.0", "12.0"} <= capabilities
    assert not any(architecture_of(name, capability) for capability in capabilities)
    assert own_device({"gpus": [{"index": 0, "name": name}]}) is None


def test_an_unlisted_jetson_is_not_taken_for_the_module_that_its_gpus_name_fits():
    assert own_device({"jetson": {}, "gpus": [{"index": 0, "name": "Thor"}]}) is None
