"""Synthetic: makes this CPU torch list a GPU, as a CUDA build does, whether or not it has kernels for it."""

import types

import torch

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nCompile with TORCH_USE_CUDA_DSA"


def pretend_cuda(capabilities, errors, set_attribute=setattr):
    """`errors` is what an operation raises, by device. Gives the list of the devices on which one is tried."""
    tried, real_ones = [], torch.ones

    def properties(index):
        major, minor = capabilities[index]
        return types.SimpleNamespace(
            name="Synthetic GPU", total_memory=2**33, major=major, minor=minor, multi_processor_count=20
        )

    def ones(*size, device="cpu", **options):
        if str(device).startswith("cuda"):
            tried.append(device)
            if device in errors:
                raise RuntimeError(errors[device])
        return real_ones(*size, **options)

    set_attribute(torch, "ones", ones)
    set_attribute(torch.cuda, "is_available", lambda: True)
    set_attribute(torch.cuda, "device_count", lambda: len(capabilities))
    set_attribute(torch.cuda, "get_device_properties", properties)
    set_attribute(torch.cuda, "get_arch_list", lambda: ["sm_80", "sm_90"])
    return tried
