"""A few common boards, and how much of each a model may take."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge_nsvm.devices.microcontrollers.footprint import Footprint

SHARE = 0.75
"""The rest of the flash and RAM is left to the framework, the drivers and the user's program."""


@dataclass(frozen=True)
class Microcontroller:
    title: str
    flash_kib: int
    """What one program may take, with the board's default partitions."""
    ram_kib: int
    """Of the internal RAM, what a program may count on."""
    has_psram: bool = False
    """The camera's driver keeps the frame there, so that it takes none of the RAM."""

    @property
    def flash_room_bytes(self) -> int:
        return int(self.flash_kib * 1024 * SHARE)

    @property
    def ram_room_bytes(self) -> int:
        return int(self.ram_kib * 1024 * SHARE)

    def ram_needed_bytes(self, needs: Footprint) -> int:
        return needs.ram_bytes + (0 if self.has_psram else needs.frame.size_bytes)

    def holds(self, needs: Footprint) -> bool:
        return (
            needs.flash_bytes <= self.flash_room_bytes
            and self.ram_needed_bytes(needs) <= self.ram_room_bytes
        )


MICROCONTROLLERS: Mapping[str, Microcontroller] = {
    # Of the heap: Arduino has 122 KiB of static RAM there, of which a camera server takes half.
    "esp32-cam": Microcontroller("AI Thinker ESP32-CAM", 3072, 160, has_psram=True),
    "xiao-esp32s3": Microcontroller("Seeed XIAO ESP32S3 Sense", 3264, 320, has_psram=True),
    "nano-33-ble": Microcontroller("Arduino Nano 33 BLE", 960, 256),
    "nicla-vision": Microcontroller("Arduino Nicla Vision", 768, 511),
    "pico": Microcontroller("Raspberry Pi Pico", 2048, 264),
    "pico-2": Microcontroller("Raspberry Pi Pico 2", 4096, 520),
    "blackpill-f411": Microcontroller("WeAct Black Pill STM32F411", 512, 128),
    "uno-r4": Microcontroller("Arduino Uno R4", 256, 32),
}
