"""Protobuf: schemas compiled by protoc, and messages as dicts."""

import binascii
import subprocess
import sys
from base64 import b64decode
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from google.type import date_pb2
from grpc_tools import protoc

from duelrank.errors import InputError, quote
from duelrank_consumers.schemas.base import Paths, Read, Schema, SchemaError

# What a registry lets a schema import without a reference: confluent/ and google/type/.
_INCLUDES = Path(__file__).parent / "include", Path(date_pb2.__file__).parents[2]
_ROOT = "the-registered-schema.proto"
_AS_JSON = ("google/protobuf/struct.proto", "google/protobuf/wrappers.proto")

Convert = Callable[[Any], Any] | None


class Types:
    """The message types of one file, which is the last in a set of descriptors."""

    def __init__(self, descriptors: bytes, never_zero: Paths) -> None:
        self._pool, self._never_zero = DescriptorPool(), never_zero
        try:
            files = FileDescriptorSet.FromString(descriptors).file
            for file in files:
                self._pool.Add(file)
            self._file = files[-1]
        except (DecodeError, TypeError, IndexError) as error:
            raise SchemaError(f"it is not a descriptor set with its imports: {error}") from None
        self._indexed: dict[bytes, Read] = {}

    def framed(self, payload: bytes) -> Any:
        """Read a payload that starts with the count and the list of its type's indexes."""
        at, indexes = 0, []
        try:
            count, at = _varint(payload, at)
            for _ in range(min(count, 100)):
                index, at = _varint(payload, at)
                indexes.append(index)
            if payload[:at] not in self._indexed:
                self._indexed[payload[:at]] = self._reader(self._name_at(indexes or [0]))
        except IndexError:
            raise InputError("the frame names no message of its Protobuf schema") from None
        return self._indexed[payload[:at]](payload[at:])

    def bare(self, name: str | None) -> Read:
        """Read the named type, or else the only one that is no part of another."""
        names = [message.name for message in self._file.message_type]
        if name is not None:
            try:
                return self._reader(self._full(name) if name.split(".")[0] in names else name)
            except KeyError:
                raise SchemaError(f"it has no {quote(name)}; use {', '.join(names)}") from None
        parts = {field.type_name for each in self._file.message_type for field in each.field}
        whole = [each for each in names if f".{self._full(each)}" not in parts]
        if len(whole) == 1:
            return self._reader(self._full(whole[0]))

        def undecided(_: bytes) -> Any:  # No error of the file's: frames name their own type.
            raise InputError(f"name its type with --schema-message: one of {', '.join(names)}")

        return undecided

    def _name_at(self, indexes: list[int]) -> str:
        messages, names = self._file.message_type, []
        for index in indexes:
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return self._full(".".join(names))

    def _full(self, name: str) -> str:
        return f"{self._file.package}.{name}".lstrip(".")

    def _reader(self, name: str) -> Read:
        parse = GetMessageClass(self._pool.FindMessageTypeByName(name)).FromString

        def read(payload: bytes) -> Any:
            try:
                return _as_dict(parse(payload), self._never_zero)
            except (DecodeError, ValueError) as error:
                raise InputError(f"not Protobuf of type {name}: {error}") from None

        return read


def from_file(path: Path, never_zero: Paths = frozenset()) -> Types:
    """A .proto file, whose imports start at its folder or the current one; or a descriptor set."""
    if path.suffix != ".proto":
        return Types(path.read_bytes(), never_zero)
    return Types(_compile(f"-I{path.parent}", "-I.", str(path.parent / path.name)), never_zero)


def from_registry(schema: Schema, never_zero: Paths) -> Types:
    """Each text is a .proto file, or its descriptor in base64."""
    compiled = FileDescriptorSet()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary, "sources").resolve()
        folder.mkdir()
        for name, text in (schema.references | {_ROOT: schema.text}).items():
            try:
                compiled.file.append(FileDescriptorProto.FromString(b64decode(text, validate=True)))
                compiled.file[-1].name = name
            except (binascii.Error, ValueError, DecodeError):
                if folder not in (path := (folder / name).resolve()).parents:
                    raise SchemaError(f"it imports {quote(name)}, which is no plain path") from None
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")
        (known := Path(temporary, "known")).write_bytes(compiled.SerializeToString())
        return Types(_compile(f"-I{folder}", f"--descriptor_set_in={known}", _ROOT), never_zero)


def _compile(*arguments: str) -> bytes:
    with TemporaryDirectory() as temporary:
        out = Path(temporary, "descriptors")
        command = [sys.executable, "-P", "-m", protoc.__name__, *arguments, "--include_imports"]
        command += [f"--descriptor_set_out={out}", *(f"-I{each}" for each in _INCLUDES)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if run.returncode:
            raise SchemaError(f"protoc refused it: {' '.join(run.stderr.split())[:500]}")
        return out.read_bytes()


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """An index, which two bytes hold, without the lowest bit that is its sign."""
    if data[at] < 0x80:
        return data[at] >> 1, at + 1
    return (data[at] & 0x7F | data[at + 1] << 7) >> 1, at + 2


def _as_dict(message: Any, never_zero: Paths) -> dict[str, Any]:
    """Unlike MessageToDict, this keeps integers, and an Any of unknown type spoils nothing."""
    fields = {}
    for name, optional, convert in _plan(message.DESCRIPTOR, never_zero):
        if not optional or message.HasField(name):  # Elsewhere a zero is not sent, but is meant.
            value = getattr(message, name)
            fields[name] = convert(value) if convert else value
    return fields


@lru_cache(4096)
def _plan(descriptor: Any, never_zero: Paths) -> list[tuple[str, bool, Convert]]:
    return [
        (each.name, each.has_presence, _converter(each, never_zero)) for each in descriptor.fields
    ]


def _converter(field: Any, never_zero: Paths) -> Convert:
    kind = field.message_type
    if field.name in never_zero and not (
        field.has_presence or field.is_repeated or field.enum_type
    ):
        return lambda value: None if value == 0 else value
    # In a list or a map, one step of the path names the entry.
    steps = 1 + field.is_repeated
    inner = frozenset(
        path.split(".", steps)[-1] for path in never_zero if path.startswith(field.name + ".")
    )
    if kind and kind.GetOptions().map_entry:
        each = _single(kind.fields_by_name["value"], inner) or (lambda value: value)
        return lambda entries: {str(key): each(entries[key]) for key in entries}
    one = _single(field, inner)
    if field.is_repeated:
        return list if one is None else lambda values: list(map(one, values))
    return one


def _single(field: Any, never_zero: Paths) -> Convert:
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    if field.message_type is None:
        return None
    if field.message_type.full_name == "google.protobuf.Timestamp":
        return lambda time: time.seconds
    if field.message_type.file.name in _AS_JSON:
        return MessageToDict
    return lambda message: _as_dict(message, never_zero)
