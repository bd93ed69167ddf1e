"""Helpers for the tests of sweeps and searches."""

import csv

SHORT_STAGE = 'format = 1\nbiome = "forest"\nseed = 4\n\n[generate]\nlength = 300\n'


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def count_batches(monkeypatch, stop_at=None, stop=KeyboardInterrupt):
    """A list of the sizes of the batches that this process drives. The one at `stop_at` raises `stop`."""
    from tsim.lab import trials

    sizes, drive = [], getattr(trials.drive, "real", trials.drive)

    def counted(trial, runs, *arguments):
        if len(sizes) == stop_at:
            raise stop
        sizes.append(len(runs))
        return drive(trial, runs, *arguments)

    counted.real = drive
    monkeypatch.setattr(trials, "drive", counted)
    return sizes
