"""Checkpoints as JSON, Parquet and safetensors, so that no class name is part of what lasts.

`record.json` holds a dataclass's fields, and refers to the other files for its texts, arrays and models.
"""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import safetensors.numpy
import torch
from pydantic import ConfigDict, TypeAdapter
from tokenizers import Tokenizer

from hedgerow.decision import DecisionRule, decision_rule
from hedgerow.training.architecture import architecture_of, model_from
from hedgerow.training.examples import Examples
from hedgerow.training.transformer import Model

RECORD, TENSORS, TOKENIZER = "record.json", "tensors.safetensors", "tokenizer.json"


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


class _Writer:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.tensors: dict[str, np.ndarray] = {}

    def _tensor(self, array: np.ndarray) -> str:
        """Named by its contents, so that the word table, which all versions share, is stored once."""
        array = np.array(array, order="C", copy=None)
        digest = hashlib.sha256(repr((array.shape, array.dtype)).encode() + array.tobytes()).hexdigest()[:16]
        self.tensors[digest] = array
        return digest

    def _table(self, examples: Examples) -> str:
        table = pa.table(
            {"text": pa.array(examples.texts, pa.large_string()), "targets": examples.targets.tolist()}
        )
        pyarrow.parquet.write_table(table, file := io.BytesIO())
        self.files[name := f"texts-{len(self.files)}.parquet"] = file.getvalue()
        return name

    def __call__(self, value: Any) -> Any:
        """What stands in the record for a value that JSON has no form for."""
        if isinstance(value, np.ndarray):
            return {"$array": self._tensor(value)}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, bytes):
            return {"$bytes": self._tensor(np.frombuffer(value, np.uint8))}
        if isinstance(value, frozenset):
            return sorted(value)
        if isinstance(value, Tokenizer):
            self.files[TOKENIZER] = value.to_str().encode()
            return {"$tokenizer": TOKENIZER}
        if isinstance(value, Model):
            weights = {name: tensor.cpu().numpy() for name, tensor in value.state_dict().items()}
            return {"$model": json.dumps(architecture_of(value)), "weights": weights}
        if isinstance(value, Examples):
            rest = {name: own for name, own in _fields(value).items() if name not in ("texts", "targets")}
            return {"$examples": self._table(value), "labels": value.targets.shape[1], **rest}
        if isinstance(value, DecisionRule):
            return {"$multi_label": value.multi_label, **_fields(value)}
        if is_dataclass(value):
            return _fields(value)
        raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")


def to_files(value: object) -> dict[str, bytes]:
    """The files of a checkpoint that holds this value."""
    record = json.dumps(value, default=(writer := _Writer()), indent=1).encode()
    return {RECORD: record, TENSORS: safetensors.numpy.save(writer.tensors), **writer.files}


def from_files(files: Mapping[str, bytes], kind: Any) -> Any:
    """The value of this type that `to_files` stored."""
    tensors = safetensors.numpy.load(files[TENSORS])

    def revived(stored: dict[str, Any]) -> Any:
        match stored:
            case {"$array": name}:
                return tensors[name]
            case {"$bytes": name}:
                return tensors[name].tobytes()
            case {"$tokenizer": name}:
                return Tokenizer.from_buffer(files[name])
            case {"$model": architecture, "weights": weights}:
                return model_from(json.loads(architecture), {k: torch.tensor(v) for k, v in weights.items()})
            case {"$examples": name, "labels": labels, **rest}:
                table = pyarrow.parquet.read_table(io.BytesIO(files[name])).to_pydict()
                return Examples(
                    table["text"], np.array(table["targets"], np.float32).reshape(-1, labels), **rest
                )
            case {"$multi_label": multi_label, "flagged": flagged, "thresholds": thresholds}:
                return decision_rule(multi_label, flagged, {int(k): v for k, v in thresholds.items()})
        return stored

    # Inside a tuple, because only there does pydantic take a configuration for a plain dataclass.
    adapter = TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))
    return adapter.validate_python([json.loads(files[RECORD], object_hook=revived)])[0]
