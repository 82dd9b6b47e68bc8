"""Models named as `hf:owner/name[@revision][/path]`. Whoever reads the plan fetches them, so hosts need no internet."""

from __future__ import annotations

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from edgebench_agent.base.errors import quoted, suggest
from edgebench_agent.base.text import first_few
from edgebench_agent.core.task import HUB_PREFIX

_NAME = re.compile(r"(?P<repository>[\w.-]+(/[\w.-]+)?)(@(?P<revision>[\w.-]+))?(/(?P<path>.+?))?/?", re.ASCII)
# What a transformers folder needs beside its weights: configuration and tokenizer.
_SMALL_FILES = (".json", ".txt", ".model", ".jinja")
_WEIGHTS = (r"[^/]+\.safetensors", r"pytorch_model[^/]*\.bin")
_WHOLE_MODELS = (".onnx", ".gguf", ".pt2")


@dataclass(frozen=True)
class Fetched:
    # With the file that was chosen, if the model is one file of its repository.
    name: str
    # That file or folder in this machine's cache. A folder may hold more than was asked for.
    path: Path
    files: list[Path]


class Hub:
    """Asks once for each name. Raises ValueError with the way out."""

    def __init__(self) -> None:
        self._fetched: dict[str, Fetched] = {}

    def fetch(self, name: str) -> Fetched:
        if name not in self._fetched:
            fetched = _fetch(name)
            self._fetched[name] = self._fetched[fetched.name] = fetched
        return self._fetched[name]


def _fetch(name: str) -> Fetched:
    parts = _NAME.fullmatch(name[len(HUB_PREFIX) :])
    if not parts or ".." in name.split("/"):
        raise ValueError(f"{quoted(name)} is not a model's name. Write it like hf:microsoft/resnet-50.")
    try:
        import huggingface_hub
    except ImportError:
        raise ValueError(f"{name} is fetched with huggingface_hub. Install it, or name a file here.") from None
    repository, revision = parts["repository"], parts["revision"]
    try:
        listed = huggingface_hub.list_repo_files(repository, revision=revision)
    except Exception as error:
        # Its errors come from several HTTP libraries, by version. What was fetched before serves without the hub.
        root = _cached(repository, revision)
        if root is None:
            raise _unavailable(name, error) from None
        listed = [file.relative_to(root).as_posix() for file in root.rglob("*") if file.is_file()]
        path, chosen = _choose(name, parts["path"], listed)
    else:
        path, chosen = _choose(name, parts["path"], listed)
        patterns = [glob.escape(file) for file in chosen]
        try:
            root = Path(huggingface_hub.snapshot_download(repository, revision=revision, allow_patterns=patterns))
        except Exception as error:
            raise _unavailable(name, error) from None
    whole_name = HUB_PREFIX + repository + (f"@{revision}" if revision else "") + (f"/{path}" if path else "")
    return Fetched(whole_name, root / path, [root / file for file in chosen])


def _cached(repository: str, revision: str | None) -> Path | None:
    import huggingface_hub

    try:
        # No pattern matches, so that a repository of which only some files were fetched counts as complete.
        return Path(
            huggingface_hub.snapshot_download(repository, revision=revision, allow_patterns=[], local_files_only=True)
        )
    except (OSError, ValueError):
        return None


def _choose(name: str, path: str | None, listed: Sequence[str]) -> tuple[str, list[str]]:
    """The model's path in the repository, and its files. A repository often holds it in several formats."""
    if path:
        chosen = [file for file in listed if file == path or file.startswith(f"{path}/")]
        if not chosen:
            raise ValueError(f"{name}: the repository has no {quoted(path)}. {suggest(path, listed, most=10)}")
        return path, chosen
    for pattern in _WEIGHTS:
        if weights := [file for file in listed if re.fullmatch(pattern, file)]:
            return "", [*weights, *(file for file in listed if "/" not in file and file.endswith(_SMALL_FILES))]
    models = sorted(file for file in listed if file.endswith(_WHOLE_MODELS))
    plain = [file for file in models if Path(file).stem == "model"] or models
    if len(plain) == 1:
        return plain[0], plain
    if not models:
        raise ValueError(f"{name} holds no model that edgebench knows by its name. Name the file: {name}/FILE.")
    raise ValueError(f"{name} holds several models: {first_few(models)}. Name one, like {name}/{models[0]}.")


def _unavailable(name: str, error: Exception) -> ValueError:
    said = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
    return ValueError(
        f"{name} could not be fetched ({said}). Check the name and the network; a gated model needs HF_TOKEN."
    )
