"""What kind of model a file or folder holds, told without running any of it."""

from __future__ import annotations

import enum
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from edgebench_agent.core.task import Failure

_ENGINE_SUFFIXES = (".engine", ".plan", ".trt")
SUFFIXES = (".onnx", ".pt2", ".pt", ".pth", ".ts", ".jit", ".torchscript", ".safetensors", *_ENGINE_SUFFIXES)
_READ_BYTES = 2**20
# Every pickled module has this attribute, and no state dict does.
_MODULE_MARK = b"_forward_hooks"
_HOW_TO_SAVE = "torch.export.save(torch.export.export(model, example_inputs), 'model.pt2')"


class Format(enum.Enum):
    ONNX = "an ONNX file"
    ENGINE = "a TensorRT engine"
    EXPORT = "a torch.export file"
    TORCHSCRIPT = "TorchScript"
    PICKLE = "a pickled module"
    TRANSFORMERS = "a transformers folder"

    @property
    def runtimes(self) -> tuple[str, ...]:
        """torch.compile passes over TorchScript without a word, and would give the eager time."""
        special = {
            Format.ONNX: ("onnxruntime", "tensorrt"),
            Format.ENGINE: ("tensorrt",),
            Format.TORCHSCRIPT: ("torch",),
        }
        return special.get(self, ("torch", "compiled"))


@dataclass(frozen=True)
class Input:
    name: str
    # NumPy's name, if the file says.
    dtype: str | None = None
    # An open dimension is its name, or None. The whole is None where not even the rank is known.
    shape: tuple[int | str | None, ...] | None = None


def default_runtime(name: str) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    return "onnxruntime" if suffix == ".onnx" else "tensorrt" if suffix in _ENGINE_SUFFIXES else "torch"


def format_of(path: Path) -> Format:
    if path.is_dir():
        if not (path / "config.json").is_file():
            raise Failure(f"{path.name} is a folder without config.json. Name the model's file in it.")
        return Format.TRANSFORMERS
    with path.open("rb") as file:
        head = file.read(_READ_BYTES)
    if not head:
        raise Failure(f"{path.name} is empty. Copy or save it again.")
    if head.startswith(b"version https://git-lfs"):
        raise Failure(f"{path.name} is a Git LFS pointer, and not the model. Run 'git lfs pull'.")
    by_name = {"onnxruntime": Format.ONNX, "tensorrt": Format.ENGINE}.get(default_runtime(path.name))
    if by_name:
        return by_name
    if head.startswith(b"PK"):
        return _archive_format(path)
    if head.startswith(b"\x80") or path.suffix == ".safetensors":
        return _pickle_format(path, head)
    raise Failure(f"{path.name} is not a model that edgebench knows. Save it as ONNX, or with {_HOW_TO_SAVE}.")


def damaged(path: Path) -> Failure:
    return Failure(f"{path.name} is cut short or damaged ({path.stat().st_size:,} bytes). Copy or save it again.")


def weight_bytes(path: Path) -> int:
    if not path.is_dir():
        return path.stat().st_size
    files = list(path.glob("*.safetensors")) or list(path.glob("pytorch_model*.bin"))
    return sum(file.stat().st_size for file in files)


def _archive_format(path: Path) -> Format:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(name).name: name for name in archive.namelist()}
            if "model.json" in members or "serialized_exported_program.json" in members:
                return Format.EXPORT
            if "constants.pkl" in members:
                return Format.TORCHSCRIPT
            if "data.pkl" not in members:
                raise Failure(f"{path.name} is a zip file, but not one of torch's. Save the model with {_HOW_TO_SAVE}.")
            with archive.open(members["data.pkl"]) as pickled:
                return _pickle_format(path, pickled.read(_READ_BYTES))
    except zipfile.BadZipFile:
        raise damaged(path) from None


def _pickle_format(path: Path, head: bytes) -> Format:
    if _MODULE_MARK not in head:
        raise Failure(
            f"{path.name} holds weights alone (a state dict), with no architecture to run them. Save the model with "
            f"{_HOW_TO_SAVE} or as ONNX, name its transformers folder, or build it in a 'python' case."
        )
    return Format.PICKLE


def refusal_to_unpickle(path: Path) -> Failure:
    return Failure(
        f"{path.name} is a pickled module, and loading it would run whatever code it names. Save the model with "
        f"{_HOW_TO_SAVE} or as ONNX. If you trust the file, write 'unpickle: true', with its classes under 'files'."
    )
