import sys

# The run on the oldest Python has torch 1.11 and no other runtime.
collect_ignore = ["test_onnxruntime.py", "test_tensorrt.py", "test_new_torch.py"] if sys.version_info < (3, 10) else []
