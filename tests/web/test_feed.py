import asyncio

import cv2
import numpy as np

from edge_nsvm.live import MotionGate
from edge_nsvm.pictures.frames import View
from edge_nsvm.web import feed as feed_module
from edge_nsvm.web.feed import Feed
from tests.live.fakes import ByBrightness, grey, play


class Explaining(ByBrightness):
    explained = 0

    def explain(self, image, corners=None, pose=None):
        self.explained += 1
        return np.ones((4, 4), np.float32)


def watch(feed, frames, classifier, **wish):
    async def first_shot():
        waiting = asyncio.create_task(feed.next_shot(60, **wish))
        await asyncio.sleep(0)
        play(frames, feed, classifier=classifier, gate=MotionGate())
        return await waiting

    return asyncio.run(first_shot())


def test_frames_are_not_touched_while_nobody_waits(monkeypatch):
    converted = []
    monkeypatch.setattr(feed_module, "to_bgr", lambda image: converted.append(1) or image)
    feed, classifier = Feed(), Explaining()
    play([20, 40], feed, classifier=classifier)
    assert (feed.watched, converted, classifier.explained) == (False, [], 0)
    watch(feed, [20, 40, 20], classifier)
    assert (feed.watched, converted, classifier.explained) == (True, [1], 0)


def test_a_shot_outlives_the_cameras_buffer():
    buffer = grey(40)
    shot = watch(Feed(), [buffer], Explaining())
    buffer[:] = 0
    assert shot.pixels.min() == 40


def test_the_heat_map_lies_on_the_part_of_the_unturned_picture_that_the_model_sees():
    # The right half of the picture turned clockwise is its top half.
    classifier = Explaining(view=View((0.5, 0, 0.5, 1), rotation=90))
    shot = watch(Feed(), [40], classifier, heat=True)
    red = cv2.imdecode(np.frombuffer(shot.jpeg(10**6, heat=True), np.uint8), cv2.IMREAD_COLOR)[
        ..., 2
    ]
    assert red[:20].min() > 150
    assert red[28:].max() < 60


def test_a_viewer_that_gave_up_does_not_disturb_the_loop():
    feed = Feed()
    assert asyncio.run(feed.next_shot(0.01)) is None
    assert len(play([20, 40], feed)) == 2
