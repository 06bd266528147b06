"""Parses a model without its weights, which stay in the file until each is read alone.

Protobuf's own parser would hold the file and a copy of every weight at once. So the large fields are followed down to
the bytes of each tensor, and those are replaced by external data that lies in this very file.
"""

from io import BufferedReader
from pathlib import Path

from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

OWN_FILE = "own_file"  # the key of such external data, in place of a location

_LARGE = 1024  # bytes; a smaller field is copied as it is
_VARINT, _BYTES = 0, 2  # wire types
_FIXED_SIZES = {1: 8, 5: 4}

# By message, the numbers of the fields that lead to tensors' bytes. Packed floats are laid out as raw data is.
_LEADS_TO = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": {4: "data", 9: "data", 10: "data"},
}


def _read_varint(file: BufferedReader) -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            raise DecodeError("it ends within a number")
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise DecodeError(f"the number before byte {file.tell():,} is too long")


def _varint(number: int) -> bytes:
    shifts = range(0, max(number.bit_length(), 1), 7)
    return bytes(number >> shift & 0x7F | 0x80 * (shift != shifts[-1]) for shift in shifts)


def _reference(offset: int, length: int) -> bytes:
    tensor = TensorProto(data_location=TensorProto.EXTERNAL)
    for key, value in ((OWN_FILE, ""), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))
    return bytes(tensor.SerializeToString())


def _without_weights(file: BufferedReader, end: int, message: str) -> bytearray:
    kept, references = bytearray(), bytearray()
    while (start := file.tell()) < end:
        tag = _read_varint(file)
        field, kind = divmod(tag, 8)
        if not field or kind not in (_VARINT, _BYTES, *_FIXED_SIZES):
            raise DecodeError(f"no field begins at byte {start:,}")
        size = _FIXED_SIZES[kind] if kind in _FIXED_SIZES else _read_varint(file) * (kind == _BYTES)
        if (stop := file.tell() + size) > end:
            raise DecodeError(f"the field at byte {start:,} declares {size:,} bytes, past the end at byte {end:,}")
        inner = _LEADS_TO[message].get(field) if size >= _LARGE else None
        if inner == "data":
            references += _reference(file.tell(), size)
            file.seek(stop)
        elif inner is not None:
            content = _without_weights(file, stop, inner)
            kept += _varint(tag) + _varint(len(content)) + content
        else:
            file.seek(start)
            kept += file.read(stop - start)
    return kept + references  # last, so that they override a data_location that the tensor spells out


def parse(path: Path) -> ModelProto:
    try:
        with path.open("rb") as file:
            if file.peek().startswith(b"version https://git-lfs"):
                raise ValueError("it is a Git LFS pointer; fetch the model with `git lfs pull`")
            model = ModelProto.FromString(bytes(_without_weights(file, path.stat().st_size, "model")))
    except DecodeError as error:
        raise ValueError(f"malformed protobuf: {error}") from None
    if not model.HasField("graph"):
        raise ValueError("it holds no graph")
    return model
