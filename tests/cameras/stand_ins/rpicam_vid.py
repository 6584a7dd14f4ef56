"""rpicam-vid's flags and traps: cropping modes, padding, a default time-out, endless retries."""

import argparse
import itertools
import signal
import sys
import time

import sensor

parser = argparse.ArgumentParser()
for flag in ("list-cameras", "nopreview", "flush"):
    parser.add_argument(f"--{flag}", action="store_true")
for flag in ("camera", "width", "height", "verbose"):
    parser.add_argument(f"--{flag}", type=int)
parser.add_argument("--timeout", type=int, default=5000)
parser.add_argument("--framerate", type=float, default=30)
parser.add_argument("--mode", default="640:480:8")
parser.add_argument("--codec", choices=["yuv420"])
parser.add_argument("--output", choices=["-"])
options = parser.parse_args()

if options.list_cameras:
    print("Available cameras\n-----------------")
    print("0 : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)")
    for n, ((width, height), depth, (left, top, *field)) in enumerate(sensor.MODES):
        name = f"'SRGGB{depth}{'_CSI2P' if depth > 8 else ''}' : " if n % 4 == 0 else " " * 18
        crop = f"({left}, {top})/{field[0]}x{field[1]} crop"
        print(f"{'    Modes: ' if n == 0 else ' ' * 11}{name}{width}x{height} [30.00 fps - {crop}]")
    sys.exit()

assert options.timeout == 0
signal.signal(signal.SIGTERM, signal.SIG_IGN)
*mode_size, bit_depth = map(int, options.mode.split(":"))
well_set = bit_depth == 10 and options.framerate < 15
for number in itertools.count():
    if number < sensor.good_frames():
        size = options.width, options.height
        sys.stdout.buffer.write(sensor.frame(number, size, mode_size, well_set=well_set))
        sys.stdout.flush()
        time.sleep(0.005)
    else:
        print("ERROR: Device timeout detected, attempting a restart!!!", file=sys.stderr)
        time.sleep(0.1)
