"""The supervisor: it holds the device, drives the worker, samples and journals."""
