"""The finished runs of a long job, on disk as they come, so that it can resume after any kind of stop."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tsim.errors import InputError
from tsim.io.files import check_format
from tsim.lab.trials import RESULT

FORMAT = 1


class Journal:
    """A line of JSON for each batch, filed under the fingerprint of all the runs that it is part of.

    Lines are only ever added, and one that a crash cut short is passed over.
    """

    def __init__(self, path: Path, kind: np.dtype = RESULT) -> None:
        """`kind` is that of a run's result, which has a `progress` from 0 to 1."""
        self.path, self._kind = path, kind
        self._kept: dict[str, list[tuple[NDArray, NDArray]]] = defaultdict(list)
        try:
            with suppress(FileNotFoundError), open(path, "rb") as file:
                for line in file:
                    self._take(line)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None

    def _take(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
            check_format(self.path, entry["format"], FORMAT)
            rows = np.array(entry["rows"], np.uint32).reshape(-1)
            results = np.zeros(len(rows), self._kind)
            for name in self._kind.names or ():
                results[name] = np.array(entry[name], float).reshape(len(rows))
            if ((results["progress"] >= 0) & (results["progress"] <= 1)).all():
                self._kept[entry["of"]].append((rows, results))
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            pass

    def __len__(self) -> int:
        """How many runs it holds. Two copies of a job may each have added the same."""
        jobs = ([rows for rows, _ in batches] for batches in self._kept.values() if batches)
        return sum(len(np.unique(np.concatenate(rows))) for rows in jobs)

    def recall(self, fingerprint: str, count: int) -> tuple[NDArray, NDArray[np.bool_]]:
        """The results of `count` runs, and which of them are known."""
        results, known = np.zeros(count, self._kind), np.zeros(count, bool)
        for rows, found in self._kept[fingerprint]:
            if (rows < count).all():
                results[rows], known[rows] = found, True
        return results, known

    def add(self, fingerprint: str, rows: NDArray, results: NDArray) -> None:
        entry = {"format": FORMAT, "of": fingerprint, "rows": rows.tolist()}
        for name in self._kind.names or ():
            entry[name] = np.where(np.isfinite(results[name]), results[name].astype(object), None).tolist()  # type: ignore[call-overload]
        try:
            with open(self.path, "ab") as file:
                file.write(b"\n" + json.dumps(entry).encode())
                file.flush()
                self._kept[fingerprint].append((rows, results))
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from None

    def discard(self) -> None:
        """Once the job's own output is safe."""
        with suppress(OSError):
            self.path.unlink()
