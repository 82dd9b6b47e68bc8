"""The values of a plan's secrets. They are held only in memory, and hidden in whatever a case prints or reports."""

from __future__ import annotations

import json
import os
from typing import Any, Iterable, Mapping

from edgebench_agent.base.errors import InputError
from edgebench_agent.core.case import Case

HIDDEN = "***"
# A message may quote a secret cut short. Less of one than this gives little away, and could be any text.
_TELLING_CHARACTERS = 8


def secret_names(cases: Iterable[Case]) -> list[str]:
    return sorted({name for case in cases for name in case.secrets})


def available_secrets(cases: Iterable[Case]) -> dict[str, str]:
    """An empty variable counts as unset, because that is how CI services hand over a secret that they lack."""
    return {name: os.environ[name] for name in secret_names(cases) if os.environ.get(name, "").strip()}


def required_secrets(cases: list[Case]) -> dict[str, str]:
    values = available_secrets(cases)
    for name in secret_names(cases):
        if name not in values:
            raise InputError(f"the plan's secret {name} is not set, or is empty. Export it, and run again.")
    for name, value in values.items():
        written = json.dumps(value.strip())[1:-1]
        if len(written) >= _TELLING_CHARACTERS and any(written in json.dumps(case.params) for case in cases):
            raise InputError(f"the plan spells out the secret {name}, so it would be stored. Write ${name} there.")
    return values


class Secrets:
    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = dict(values)
        forms = {form for value in values.values() for form in _printed_forms(value)}
        self._forms = sorted(map(os.fsencode, forms), key=len, reverse=True)
        self._pieces = {piece for form in forms for piece in _pieces(form)}

    def of(self, case: Case) -> dict[str, str]:
        return {name: self.values[name] for name in case.secrets}

    def hide_in_output(self, output: bytes) -> tuple[bytes, bytes]:
        """What is safe to keep, and an end that may be the start of a secret, to put before what comes next."""
        for form in self._forms:
            output = output.replace(form, HIDDEN.encode())
        longest = len(self._forms[0]) if self._forms else 0
        for start in range(max(0, len(output) - longest), len(output)):
            if any(form.startswith(output[start:]) for form in self._forms):
                return output[:start], output[start:]
        return output, b""

    def hide_cut_short(self, held_back: bytes) -> bytes:
        """For what `hide_in_output` held back, when no more comes."""
        return HIDDEN.encode() if len(held_back) >= _TELLING_CHARACTERS else held_back

    def hide(self, value: Any) -> Any:
        """In a message, or in all the text of JSON data."""
        if not self.values:
            return value
        if isinstance(value, dict):
            return {self.hide(key): self.hide(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        return self._hide_in_text(value) if isinstance(value, str) else value

    def _hide_in_text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(os.fsdecode(form), HIDDEN)
        kept, hidden_until = "", -1
        for start, piece in enumerate(_pieces(text)):
            if piece in self._pieces:
                if start > hidden_until:
                    kept += text[max(hidden_until, 0) : start] + HIDDEN
                hidden_until = start + _TELLING_CHARACTERS
        return kept + text[max(hidden_until, 0) :]


def _pieces(text: str) -> list[str]:
    return [text[start : start + _TELLING_CHARACTERS] for start in range(len(text) - _TELLING_CHARACTERS + 1)]


def _printed_forms(value: str) -> set[str]:
    """As it is, line by line, and as JSON, Python, a URL and base64 write it."""
    # Late, because most runs have no secrets, and a run's start is timed.
    import base64
    from urllib.parse import quote, quote_plus

    bare = value.strip()
    raw = os.fsencode(bare)
    lines = (line.strip() for line in bare.splitlines() if len(line.strip()) >= _TELLING_CHARACTERS)
    forms = {bare, *lines, json.dumps(bare)[1:-1], repr(bare)[1:-1], repr(raw)[2:-1]}
    forms |= {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    if len(raw) >= _TELLING_CHARACTERS:
        # What comes before it, such as a user's name, shifts the encoding. The characters at the edges are shared.
        for shift in range(3):
            forms.add(base64.b64encode(bytes(shift) + raw).decode()[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3])
    return forms
