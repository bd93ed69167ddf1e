import pytest

from tsim.ui.sliders import _matches
from tsim.vehicle.setup import SPECS


@pytest.mark.parametrize(
    ("search", "key"), [("rear springs", "suspension.rear.wheel_rate"), ("Tire radius", "tyres.radius")]
)
def test_search_takes_plurals_and_both_spellings_of_tyre(search, key):
    assert next(found for found in SPECS if _matches(search, "", found)) == key
