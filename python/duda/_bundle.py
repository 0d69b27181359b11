"""A bundle that stays loaded in a process of its own. `src/deploy/predict/serve.rs` is the other side."""

import json
import socket
import subprocess
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pyarrow as pa

from ._command import StrPath, command_line, parse_reply
from ._errors import DudaError, DudaWarning, InputError, raise_any
from ._frames import ArrowStream, PandasFrame

Device = Literal["auto", "cpu", "cuda"]
Texts = str | Iterable[str | None]
Pairs = Iterable[Sequence[str | None]] | ArrowStream | PandasFrame | Mapping[str, Any]
ENDED = "the bundle has been closed, or its process has stopped. Open it again"


class Bundle:
    """A classifier with its decision rule, loaded once. Threads and forked processes may share one.

    It sends no text anywhere, unless it holds a cascade and `chat_url` names a chat server.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        device: Device = "cpu",
        chat_url: str | None = None,
        key_variable: str | None = None,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._flags: dict[str, Any] = {"device": device, "chat_url": chat_url, "key_variable": key_variable}
        self._control, servers_end = socket_pair()
        with servers_end:
            # In a session of its own, it outlives a Ctrl-C that Python handles.
            process = subprocess.Popen(
                command_line("serve-bundle", [self.path], **self._flags),
                stdin=servers_end.fileno(),
                stdout=subprocess.PIPE,
                encoding="utf-8",
                start_new_session=True,
            )
        self._release = weakref.finalize(self, release, self._control, process)
        assert process.stdout
        with process.stdout:
            reply = parse_reply(process.stdout.readline(), process)
        raise_any(reply)
        self.classes: list[str] = reply["classes"]
        # For a bundle of pairs of texts, the names of their two columns in its corpus.
        self.pair_columns: list[str] | None = reply["pair_columns"]

    def predict(self, texts: Texts | Pairs, *, top: int = 0) -> pl.DataFrame:
        """A row for each text, in order, with the columns of `duda predict`.

        Each text is judged whole. One that is blank or missing goes to review, with the reason `empty`.
        A bundle of pairs takes tuples of two texts, or a frame with its `pair_columns` or just two columns.
        `top` adds that many of the likeliest classes.
        """
        if top < 0:
            raise InputError(f"`top` is {top}; it must be 0 or more")
        if self.pair_columns is None:
            call = {"texts": as_texts(texts)}
        else:
            firsts, seconds = as_sides(texts, self.pair_columns)
            call = {"texts": as_texts(firsts), "second_texts": as_texts(seconds)}
        request = json.dumps({**call, "top": top}, ensure_ascii=False) + "\n"
        try:
            header, _, rows = self._ask(request.encode(errors="replace")).lstrip().partition(b"\n")
        except OSError as error:
            raise DudaError(f"{ENDED} ({error})") from error
        if not header:
            raise DudaError(ENDED)
        reply = json.loads(header)
        raise_any(reply)
        for warning in reply["warnings"]:
            warnings.warn(warning, DudaWarning, stacklevel=2)
        # Unlike `from_arrow`, this takes none of Polars' threads, which a forked process lacks.
        return pl.read_ipc_stream(rows)

    def _ask(self, request: bytes) -> bytes:
        """Each call has a socket of its own, so threads and forks need no lock. Closing it stops the work."""
        own_end, servers_end = socket_pair()
        with own_end:
            with servers_end:
                socket.send_fds(self._control, [b"."], [servers_end.fileno()])
            own_end.sendall(request)
            return b"".join(iter(partial(own_end.recv, 1 << 16), b""))

    def close(self) -> None:
        """Frees the model's memory, once no forked process holds it either."""
        self._release()

    def __enter__(self) -> "Bundle":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Bundle, **self._flags), (self.path,)

    def __repr__(self) -> str:
        return f"duda.Bundle({str(self.path)!r})"


def socket_pair() -> tuple[socket.socket, socket.socket]:
    """They wait as long as it takes, whatever the program's default time-out is."""
    pair = socket.socketpair()
    for end in pair:
        end.settimeout(None)
    return pair


def release(control: socket.socket, process: "subprocess.Popen[str]") -> None:
    control.close()
    # A fork may still be using it.
    with suppress(subprocess.TimeoutExpired):
        process.wait(0.5)


def is_table(rows: object) -> bool:
    return isinstance(rows, Mapping) or hasattr(rows, "columns")


def as_sides(pairs: Any, pair_columns: list[str]) -> list[Any]:
    """The first texts of some pairs, and the second ones."""
    wanted = "the bundle judges pairs of texts, `{}` and `{}`".format(*pair_columns)
    if is_table(pairs):
        names = list(pairs if isinstance(pairs, Mapping) else getattr(pairs, "column_names", pairs.columns))
        if all(name in names for name in pair_columns):
            names = pair_columns
        # Where a frame has one of the names, its other column may be an id or a label.
        elif len(names) != 2 or any(name in names for name in pair_columns):
            raise InputError(f"{wanted}. Give a frame with those columns, or with just two others")
        return [pairs[name] for name in names]
    rows = list(pairs)
    if any(isinstance(row, str | Mapping) or not isinstance(row, Sized) or len(row) != 2 for row in rows):
        raise InputError(f"{wanted}. Give a list of tuples of two texts, or a frame")
    return [[first for first, _ in rows], [second for _, second in rows]]


def as_texts(texts: Any) -> list[str]:
    if isinstance(texts, str):
        return [texts]
    # Iterating over a table would give its columns' names.
    if is_table(texts):
        raise InputError("`predict` takes texts, and this is a table. Give its column of texts")
    listed = texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)
    if all(isinstance(text, str) for text in listed):
        return list(listed)
    try:
        # Arrow knows each library's way to say that a value is missing.
        return [text or "" for text in pa.array(listed, pa.string(), from_pandas=True).to_pylist()]
    except pa.ArrowException as error:
        raise InputError(f"`predict` takes texts, and one is not: {error}") from error
