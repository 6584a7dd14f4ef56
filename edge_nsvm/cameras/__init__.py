"""Sources of frames: cameras of every kind, photos and video files."""

from edge_nsvm.cameras.camera import Camera, CameraProbe, probe_camera
from edge_nsvm.cameras.colour import to_bgr
from edge_nsvm.cameras.inputs import Files
from edge_nsvm.cameras.sizes import adequate_area
from edge_nsvm.cameras.source import Frame, Outage, Source
from edge_nsvm.cameras.video import sample_video, video_frames

__all__ = [
    "Camera",
    "CameraProbe",
    "Files",
    "Frame",
    "Outage",
    "Source",
    "adequate_area",
    "probe_camera",
    "sample_video",
    "to_bgr",
    "video_frames",
]
