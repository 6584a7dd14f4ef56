"""The service's benchmark, small."""

import pytest

from tests.support import real_data
from tests.system import service

pytestmark = pytest.mark.slow


def test_four_cameras_of_25_zones_with_history_stay_under_150_mib(tmp_path):
    _, peak, changes, on_disk = service.month(tmp_path, real_data("parking/pucpr"), 0.3, 1280)
    assert peak < 150 and changes >= 360 and on_disk > 1000 * changes


def test_kills_lose_no_photo_event_or_total(tmp_path):
    outcome = service.kills(tmp_path, 2)
    assert outcome.lost == [] and outcome.events > 0 and outcome.trainings > 0
