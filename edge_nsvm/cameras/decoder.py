"""Frames of a video file or a stream, through FFmpeg. Import this late: PyAV takes 17 MiB."""

import itertools
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias, cast

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from edge_nsvm.cameras.admission import Admission
from edge_nsvm.cameras.device import Request
from edge_nsvm.cameras.hardware import Hardware
from edge_nsvm.cameras.hdr import tone_map
from edge_nsvm.cameras.planes import planes_of
from edge_nsvm.cameras.sizes import halvings
from edge_nsvm.cameras.thinning import Thinning
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import decoder_bytes
from edge_nsvm.pictures.frames import Image, Pixels
from edge_nsvm.pictures.levels import from_samples

Packet: TypeAlias = "av.Packet[av.VideoStream]"

MAX_PIXELS = 8192 * 8192
"""In one frame: twice what 8K has."""
_ASSUMED_FPS = 25
"""For formats that hold no time at all, such as bare H.264."""
_REORDERING_S = 0.5
"""Time that steps back further than this has started anew, as where two recordings are joined."""
_MOST_FAULTS_IN_A_ROW = 10_000
_HELD_BYTES_A_PIXEL = 2
"""Of packets that wait undecoded: four seconds of 1080p at 8 Mbit/s."""
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
"""PyAV 18 refuses a title that is not UTF-8, unless told. 19 takes any, and lacks the argument."""
_HLG = ColorTrc.ARIB_STD_B67
_HDR = (_HLG, ColorTrc.SMPTE2084)
"""HLG, which phones record, and HDR10. Both look pale and flat until they are tone-mapped."""

# PyAV 19 warns of them, but which of our options apply is known only once the format is.
warnings.filterwarnings("ignore", "The demuxer did not use these options")


def open_container(
    url: str,
    admission: Admission,
    timeouts_s: tuple[float, float] | None = None,
    options: dict[str, str] | None = None,
    format_name: str | None = None,
) -> InputContainer:
    """Opening decodes a few frames, to learn the format. The time-outs are to open and to read."""
    container: InputContainer = av.open(
        url,
        "r",
        format_name,
        options={"max_pixels": str(_most_pixels(admission))},
        container_options=options,
        timeout=timeouts_s,
        **_ANY_METADATA,
    )
    return container


class Decoder:
    """The main video of `container`, which it closes. The reader holds `held_frames`.

    A `remote` one is a camera's, which may be live.
    """

    frame: av.VideoFrame
    """The one that `frames` gave last."""

    def __init__(
        self, container: InputContainer, request: Request, held_frames: int, remote: bool = False
    ) -> None:
        self._container, self._admission = container, request.admission
        self._held_frames, self._least_area = held_frames, request.least_area
        self._reformatter = VideoReformatter()
        self._offset_s: float | None = None
        self.clock_s = 0.0
        """The time of `frame` since the first one."""
        self.count = self.left_out = self.faults = self.key_frame_count = 0
        """`count` is of the frames up to `frame`, whether they were decoded or not."""
        try:
            self._stream = _main_video(container)
            self._codec = self._stream.codec_context
            self._layout: tuple[int, int, str | None] | None = None
            self._admit()
        except BaseException:
            container.close()
            raise
        # Each further thread holds frames of its own, and delays every frame by one.
        self._codec.thread_count = 1
        self._codec.options = {"max_pixels": str(_most_pixels(request.admission))}
        self._is_jpeg = self._codec.name == "mjpeg"
        if self._is_jpeg:
            # Or the missing part of a JPEG would be made up.
            self._codec.options["err_detect"] = "explode"
        self._tick_s = float(self._stream.time_base or 0)
        self._stretch = min(float(self._stream.sample_aspect_ratio or 1), 2)
        self.period_s = 1 / float(self._stream.guessed_rate or _ASSUMED_FPS)
        self.duration_s = _duration_s(container, self._stream)
        """As the header has it, or 0."""
        self.declared_frames = self._stream.frames
        name, flags = container.format.name, Flags(container.format.flags)
        self._is_avi = name == "avi"
        self.is_still = name == "image2" or name.endswith("_pipe")
        """Whether this is a format of photos, of which there may yet be several in a row."""
        self.is_live = remote and not (self.duration_s or name in ("hls", "dash"))
        """Its packets come as they are filmed. Those of files and playlists come in bursts."""
        self.is_joinable = bool(flags & (Flags.ts_discont | Flags.no_timestamps))
        """Whether recordings of this format play on when one is appended to another."""
        self._options = dict(self._codec.options)
        self._reduced: dict[int, av.VideoCodecContext] = {}
        self._matrix: NDArray[np.int32] | None = None
        fps, self._thins = request.fps or math.inf, bool(request.fps)
        self._thinning = Thinning[Packet](fps, self._codec.codec.intra_only)
        self._unseen: list[int] = []
        """The times of a file's packets that `count` has yet to include."""
        self._packet_s = self._frame_s = -math.inf
        # At a frame a second or fewer, leaving packets out saves more than hardware does.
        is_busy = self.is_live and self._codec.name == "h264" and fps > 1
        self._hardware = Hardware(self._stream) if is_busy and not Hardware.has_hung else None

    def packets(self) -> Iterator[Packet]:
        """To the end, past damage. The last is empty, and brings out the frames held back."""
        in_a_row = 0
        while in_a_row < _MOST_FAULTS_IN_A_ROW:
            try:
                for packet in self._container.demux(self._stream):
                    in_a_row = 0
                    yield packet
                return
            except av.InvalidDataError:
                self.faults += not in_a_row
                in_a_row += 1

    def frames(self, packet: Packet) -> Iterator[av.VideoFrame]:
        """Those that `packet` completes. A damaged packet gives none, and counts in `faults`.

        With the request's `fps`, many that are not wanted are left out.
        """
        self.faults += packet.is_corrupt
        for each, clock_s in self._needed(packet):
            if self._thins:
                self._codec.skip_frame = "DEFAULT" if self._thinning.is_due(clock_s) else "NONREF"
            frames = self._decode(each)
            while frames:
                self.frame = frames.pop(0)
                self.faults += self.frame.is_corrupt
                self.key_frame_count += self.frame.key_frame
                self._advance(self.frame)
                # Of packets that were held back, only the last shows the present.
                arrived_s = clock_s if each is packet else -math.inf
                self._frame_s = arrived_s if self.is_live else self.clock_s
                yield self.frame
        if not packet.size and self._unseen:
            self._pass_over()

    def is_wanted(self) -> bool:
        """Whether the request's `fps` takes `frame`. It is asked once for each that is whole."""
        is_wanted = not self._thins or self._thinning.takes(self._frame_s)
        self.left_out += not is_wanted
        return is_wanted

    @property
    def is_resting(self) -> bool:
        """No frame is wanted yet, so none is decoded."""
        return self._thinning.is_holding

    def key_frames(self) -> Iterator[av.VideoFrame]:
        packets = (packet for packet in self.packets() if packet.is_keyframe or not packet.size)
        return itertools.chain.from_iterable(map(self.frames, packets))

    def seek(self, clock_s: float) -> None:
        """To the key frame at or before `clock_s`. A frame must have been read."""
        assert self._offset_s is not None and self._stream.time_base
        ticks = (clock_s - self._offset_s) / self._stream.time_base
        self._container.seek(round(ticks), stream=self._stream)
        self.clock_s = -math.inf

    def image(self, buffer: Pixels | None) -> tuple[Image, Pixels | None]:
        """`frame` as the request asks for it, and the buffer for the next."""
        is_plain = self._stretch == 1 and self.frame.color_trc not in _HDR
        if self._least_area and is_plain and (planes := planes_of(self.frame)):
            return planes if self._matrix is None else planes.map(self._upright), None
        pixels = self.to_bgr(buffer)
        return pixels, pixels

    def to_bgr(self, buffer: Pixels | None = None) -> Pixels:
        """`frame` as a player shows it, in `buffer` if that fits."""
        frame = self.frame
        mapped, thermal = frame.color_trc in _HDR, frame.format.name.startswith("gray16")
        converted = self._reformatter.reformat(
            frame,
            width=max(1, round(frame.width * self._stretch)),
            format="gray16le" if thermal else "bgr48le" if mapped else "bgr24",
            threads=1,
        )
        values: NDArray[Any] = converted.to_ndarray()
        if thermal:
            return from_samples(self._upright(values).copy())
        if mapped:
            hlg, wide_gamut = frame.color_trc == _HLG, frame.color_primaries != ColorPrimaries.BT709
            values = tone_map(values, hlg=hlg, wide_gamut=wide_gamut)
        pixels = self._upright(values)
        # The buffer may be a thermal frame, which would keep its samples.
        if type(buffer) is not np.ndarray or buffer.shape != pixels.shape:
            buffer = np.empty(pixels.shape, np.uint8)
        np.copyto(buffer, pixels)
        return buffer

    def close(self) -> None:
        self._codec.flush_buffers()
        self._container.close()

    def _needed(self, packet: Packet) -> list[tuple[Packet, float]]:
        """The packets to decode now, with their times. One that has none counts as due."""
        thinning, now_s = self._thinning, time.monotonic()
        if self._hardware and self._hardware.failed:
            self._hardware = None
        if not (self._thins and packet.size) or self._hardware:
            return [(packet, now_s if self.is_live else math.inf)]
        if self.is_live:
            clock_s = now_s
        elif packet.pts is None or (self._is_avi and self._codec.has_b_frames):
            return thinning.add(packet, math.inf, 1, 0)
        else:
            clock_s = self._place(packet.pts, packet.is_keyframe)
        if self._starts_afresh(packet) and thinning.key_frame(clock_s):
            self._pass_over()
        if not (self.is_live or packet.is_discard):
            self._unseen.append(cast(int, packet.pts))
        self._packet_s = max(self._packet_s, clock_s)
        most_bytes = _HELD_BYTES_A_PIXEL * self._codec.width * self._codec.height
        needed = thinning.add(packet, clock_s, packet.size, most_bytes)
        self.left_out += not needed
        return needed

    def _starts_afresh(self, packet: Packet) -> bool:
        """H.264 also calls it a key frame where a gradual refresh begins, which needs the past."""
        if not (packet.is_keyframe and self._codec.name == "h264"):
            return packet.is_keyframe
        with suppress(av.FFmpegError):
            idr_only = BitStreamFilterContext("filter_units=pass_types=5", self._stream)
            return bool(idr_only.filter(av.Packet(packet)))
        return False

    def _place(self, ticks: int, is_key: bool) -> float:
        """A packet's time, as `clock_s` will have it."""
        time_s = ticks * self._tick_s
        clock_s = 0.0 if self._offset_s is None else time_s + self._offset_s
        if is_key and clock_s < self._packet_s - _REORDERING_S:
            self._pass_over()
            clock_s = self._packet_s + self.period_s
            self._offset_s = clock_s - time_s
        return clock_s

    def _pass_over(self) -> None:
        """Up to here, no more frames will be decoded."""
        self._codec.flush_buffers()
        if self.count and not self.is_live:
            self.count += len(self._unseen)
            self.clock_s = max(self.clock_s, self._packet_s)
        self._unseen.clear()

    def _decode(self, packet: Packet) -> list[av.VideoFrame]:
        try:
            frames = self._reduced_jpeg(packet) or (self._hardware or self._codec).decode(packet)
        except av.FFmpegError:
            frames = []
            self.faults += 1
            if not self._codec.width and self._is_jpeg:
                self._admit_jpeg(packet)
        self._admit()
        return frames

    def _reduced_jpeg(self, packet: Packet) -> list[av.VideoFrame]:
        """No frame where the stream's own decoder must see to it, as after a change of size."""
        width, height = size = self._codec.width, self._codec.height
        # Only the stream's own decoder reports that a file's header turns the frames.
        is_first = not self.count and self.duration_s and not self.is_still
        if not (self._is_jpeg and self._least_area and packet.size):
            return []
        if is_first or self._matrix is not None:
            return []
        # At half size, FFmpeg's transform has no SIMD, and is slower than at full size.
        if (times := halvings(width * height, self._least_area())) < 2:
            return []
        if not (codec := self._reduced.get(times)):
            codec = av.CodecContext.create("mjpeg", "r")
            codec.thread_count, codec.options = 1, self._options | {"lowres": str(times)}
            self._reduced = {times: codec}
        with suppress(av.FFmpegError):
            frames = codec.decode(packet)
            return frames if (codec.coded_width, codec.coded_height) == size else []
        return []

    def _upright(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """A display matrix takes the stored (x, y) to (ax + cy, bx + dy)."""
        if self._matrix is None:
            return pixels
        a, b, _, c, d = self._matrix
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]

    def _advance(self, frame: av.VideoFrame) -> None:
        if frame.rotation or self._matrix is not None or not self.count:
            matrix: Any = frame.side_data.get("DISPLAYMATRIX")
            self._matrix = matrix and np.frombuffer(matrix, np.int32, 5).copy()
        later = [ticks for ticks in self._unseen if frame.pts is None or ticks > frame.pts]
        self.count += max(len(self._unseen) - len(later), 1) if self.count else 1
        self._unseen = later
        # AVI stores only when to decode, and the times to show that FFmpeg makes up are jumbled.
        ticks = frame.dts if self._is_avi else frame.pts
        time_s = None if ticks is None else ticks * self._tick_s
        if self._offset_s is None:
            self._offset_s = -(time_s or 0.0)
        elif time_s is None:
            self.clock_s += self.period_s
        else:
            if time_s + self._offset_s < self.clock_s - _REORDERING_S:
                self._offset_s = self.clock_s + self.period_s - time_s
            self.clock_s = max(self.clock_s, time_s + self._offset_s)

    def _admit(self, codec: av.VideoCodecContext | None = None) -> None:
        """Ask for the memory that frames of the decoder's present size and depth take."""
        codec = codec or self._codec
        width, height, pixel_format = layout = codec.width, codec.height, codec.pix_fmt
        if layout == self._layout or not width:
            return
        self._layout = layout
        needs_bytes = decoder_bytes(
            width,
            height,
            av.VideoFormat(pixel_format or "yuv420p").padded_bits_per_pixel,
            intra_only=codec.codec.intra_only,
            frames=self._held_frames,
            stretch=min(max(float(self._stream.sample_aspect_ratio or 1), 1), 2),
            tone_mapped=codec.color_trc in _HDR or str(pixel_format).startswith("gray16"),
        )
        self._admission.ask(width, height, needs_bytes)

    def _admit_jpeg(self, packet: Packet) -> None:
        """This decoder forgets a size that is over its limit, so another reads the header alone."""
        reader = av.CodecContext.create("mjpeg", "r")
        reader.skip_frame = "ALL"
        with suppress(av.FFmpegError):
            reader.decode(packet)
        self._admit(reader)


def _main_video(container: InputContainer) -> av.VideoStream:
    stream = cast(av.VideoStream | None, container.streams.best("video"))
    # FFmpeg would also play a song's cover, and draw a text file.
    if (
        not stream
        or stream.disposition & Disposition.attached_pic
        or container.format.name == "tty"
    ):
        raise EdgeNsvmError("holds no video")
    if stream.codec_context is None:
        raise EdgeNsvmError("FFmpeg has no decoder for its video")
    return stream


def _duration_s(container: InputContainer, stream: av.VideoStream) -> float:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base


def _most_pixels(admission: Admission) -> int:
    """Larger frames are refused by FFmpeg, before they take memory."""
    return int(min(MAX_PIXELS, admission.most_pixels))
