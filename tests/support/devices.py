import pytest

EVERY_DEVICE = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu), pytest.param("mps", marks=pytest.mark.mps)]
