import os

from tsim.ui.window.file_picker import listing


def test_folders_come_first_and_only_files_that_can_be_opened_follow(tmp_path):
    for name in ("b.GPX", "A.csv", "photo.jpg", ".hidden.csv"):
        (tmp_path / name).touch()
    (tmp_path / "trips").mkdir()
    rows = listing(tmp_path, (".gpx", ".csv"))
    assert [label for label, _ in rows] == ["..", f"trips{os.sep}", "A.csv", "b.GPX"]
    assert (rows[0][1], rows[-1][1]) == (tmp_path.parent, tmp_path / "b.GPX")
