import pytest

from tsim import Stage


@pytest.fixture(autouse=True)
def stage_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("tsim.stage.cache.caches.folder", lambda name: tmp_path / "cache" / name)
    return tmp_path / "cache" / "stages"


@pytest.fixture
def load(tmp_path):
    """Load a stage from text or bytes, by way of a file."""

    def load(content, name="road.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Stage.load(tmp_path / name, **options)

    return load
