import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.decode_memory import decode_bytes
from edge_nsvm.pictures.images import image_size, image_suffix, read_image
from tests.support import program, real_data

BGR = cv2.resize(np.random.default_rng(0).integers(0, 255, (4, 6, 3), np.uint8), (192, 128))
PHOTO = Image.fromarray(BGR[..., ::-1])
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM")


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def assert_shows(pixels, image):
    expected = np.asarray(image.convert("RGB"))[..., ::-1]
    assert (pixels.shape, pixels.dtype) == (expected.shape, np.uint8)
    assert np.abs(pixels.astype(int) - expected).mean() < 4


@pytest.fixture
def saved(tmp_path):
    """Whatever its format, the file is named as a JPEG: downloads often are."""

    def save(content):
        path = tmp_path / "Grüne 猫.JPG"
        path.write_bytes(content)
        return path

    return save


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_every_orientation_comes_out_upright(saved, kind, orientation):
    content = encode(PHOTO, kind, exif=oriented(orientation))
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert upright.size == (PHOTO.size if orientation < 5 else PHOTO.size[::-1])
    assert_shows(read_image(saved(content)), upright)
    assert image_size(saved(content)) == upright.size


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_real_photo_is_the_same_in_every_orientation(orientation):
    first, other = (
        read_image(real_data(f"formats/exif/Landscape_{n}.jpg")) for n in (1, orientation)
    )
    assert cv2.absdiff(first, other).mean() < 5


def test_all_of_pngsuite_reads_as_opencv_reads_it_and_in_silence(capfd):
    paths = sorted(real_data("formats/pngsuite").glob("*.png"))
    pictures = [read_image(path) for path in paths]
    assert len(pictures) > 150
    assert capfd.readouterr().err == ""
    for path, pixels in zip(paths, pictures, strict=True):
        # That one is drawn in its alpha alone.
        assert np.array_equal(pixels, cv2.imread(str(path))) != (path.stem == "tm3n3p02"), path


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *((kind, mode, {}) for kind in FORMATS for mode in ("RGB", "L")),
        *((kind, "RGBA", {}) for kind in ("PNG", "WEBP", "TIFF", "BMP")),
        *((kind, mode, {}) for kind in ("PNG", "TIFF", "BMP") for mode in ("P", "1")),
        ("JPEG", "CMYK", {}),
        ("TIFF", "CMYK", {}),
        ("PNG", "LA", {}),
        ("JPEG", "RGB", {"progressive": True}),
        ("MPO", "RGB", {"save_all": True, "append_images": [PHOTO.resize((32, 32))]}),
        ("PNG", "RGB", {"save_all": True, "append_images": [PHOTO.rotate(180)]}),
        ("WEBP", "RGB", {"lossless": True}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    ],
)
def test_each_kind_of_pixels_keeps_its_colours(saved, tmp_path, kind, mode, options):
    image = PHOTO.convert(mode)
    content = encode(image, kind, **options)
    pixels = read_image(saved(content))
    assert_shows(pixels, image)
    as_released = cv2.imread(str(saved(content).rename(tmp_path / "plain")))
    assert cv2.absdiff(pixels, as_released).max() <= (2 if mode == "CMYK" else 0)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_sixteen_bits_are_scaled_to_eight(saved, suffix):
    content = cv2.imencode(suffix, BGR.astype(np.uint16) * 257)[1].tobytes()
    assert np.array_equal(read_image(saved(content)), BGR)


def test_a_faulty_colour_profile_prints_nothing(saved, capfd):
    assert np.array_equal(read_image(saved(encode(PHOTO, "PNG", icc_profile=b"x" * 200))), BGR)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("size", [(1, 1), (4000, 8), (8, 4000)])
def test_odd_shapes_are_read_whole(saved, size):
    assert read_image(saved(encode(PHOTO.resize(size), "JPEG"))).shape == (*size[::-1], 3)


@pytest.mark.parametrize(
    ("kind", "size", "shape"),
    [
        ("JPEG", (2048, 2048), (2048, 2048)),
        ("JPEG", (4000, 3000), (2000, 1500)),
        ("JPEG", (8660, 5776), (2165, 1444)),
        ("PNG", (2400, 1800), (2400, 1800)),
    ],
)
def test_only_large_jpegs_are_reduced_and_they_stay_upright(saved, kind, size, shape):
    large = PHOTO.convert("L").resize(size, Image.NEAREST)
    pixels = read_image(saved(encode(large, kind, exif=oriented(6), compress_level=1)))
    assert pixels.shape[:2] == shape
    assert_shows(cv2.resize(pixels, (128, 192)), PHOTO.convert("L").rotate(-90, expand=True))


@pytest.mark.filterwarnings("ignore:Image size")
def test_the_pixel_limit_is_applied_to_the_header_alone(saved):
    content = bytearray(encode(PHOTO, "PNG"))
    content[16:24] = struct.pack(">II", 20_000, 20_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(EdgeNsvmError, match="20000×20000 is over the limit of 250 megapixels"):
        read_image(saved(content))
    assert decode_bytes(saved(content)) == (0, 0)


def test_a_jpeg_that_lacks_only_its_end_marker_is_read(saved):
    content = encode(PHOTO, "JPEG")
    assert_shows(read_image(saved(content[:-2])), PHOTO)


def test_damaged_exif_data_does_not_cost_the_photo(saved):
    for kind in ("JPEG", "PNG", "WEBP"):
        assert_shows(read_image(saved(encode(PHOTO, kind, exif=b"Exif\0\0garbled!!"))), PHOTO)


@pytest.mark.parametrize("kind", ["GIF", "AVIF", "JPEG2000", "TGA", "QOI"])
def test_the_decoder_says_what_a_file_is(saved, kind):
    content = encode(PHOTO, kind)
    assert_shows(read_image(str(saved(content))), Image.open(io.BytesIO(content)))
    assert image_suffix(content) == f".{kind.lower()}"


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
def test_a_drawing_that_is_all_in_its_alpha_keeps_its_contrast(saved, ink, ground):
    drawing = Image.new("RGBA", (8, 8), (ink, ink, ink, 0))
    drawing.putpixel((2, 3), (ink, ink, ink, 255))
    pixels = read_image(saved(encode(drawing, "PNG")))
    assert (pixels[3, 2, 0], pixels[0, 0, 0]) == (ink, ground)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize(("area", "shape"), [(10**6, (192, 128)), (6144, (96, 64)), (1, (24, 16))])
def test_a_caller_that_needs_few_pixels_gets_at_least_those(saved, kind, area, shape):
    path = saved(encode(PHOTO, kind, exif=oriented(6), quality=95, subsampling=0))
    pixels = read_image(path, area=area)
    assert_shows(pixels, PHOTO.rotate(-90, expand=True).reduce(192 // shape[0]))
    assert pixels.nbytes == decode_bytes(path, area)[1]


def test_an_iphones_heic_is_read_and_a_cut_one_is_named(saved, tmp_path):
    PHOTO.save(tmp_path / "in.png")
    subprocess.run(
        [program("heif-enc"), "-q", "90", "in.png", "-o", "out"], cwd=tmp_path, check=True
    )
    content = (tmp_path / "out").read_bytes()
    assert_shows(read_image(saved(content)), PHOTO)
    with pytest.raises(EdgeNsvmError, match=r"猫\.JPG: .*truncated"):
        read_image(saved(content[: len(content) // 2]))


def test_megabytes_of_editing_history_do_not_cost_the_photo(saved):
    history = PngImagePlugin.PngInfo()
    history.add_text("history", "x" * (3 << 20), zip=True)
    assert np.array_equal(read_image(saved(encode(PHOTO, "PNG", pnginfo=history))), BGR)


def test_a_strip_longer_than_a_classifier_takes_is_reduced(saved):
    assert read_image(saved(encode(Image.new("L", (70_000, 20)), "PNG"))).shape == (10, 35_000, 3)


def test_no_decoder_is_loaded_until_a_photo_is_read():
    script = "import sys, edge_nsvm.pictures.folders; print({'cv2', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("share", [0.02, 0.5, 0.8])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_cut_file_is_refused(saved, kind, share):
    content = encode(PHOTO, kind)
    with pytest.raises(EdgeNsvmError, match=r"猫\.JPG: .*truncated"):
        read_image(saved(content[: int(len(content) * share)]))


def test_a_thumbnail_gives_a_jpeg_neither_its_size_nor_its_end(saved, capfd):
    content = encode(PHOTO, "JPEG", exif=b"Exif\0\0" + encode(PHOTO.resize((8, 8)), "JPEG"))
    assert image_size(saved(content)) == PHOTO.size
    with pytest.raises(EdgeNsvmError, match="truncated"):
        read_image(saved(content[:-1000]))
    assert capfd.readouterr().err == ""


def test_a_motion_photo_with_a_video_after_it_is_read(saved):
    assert_shows(read_image(saved(encode(PHOTO, "JPEG") + b"\0\0\0\x18ftypmp42" * 999)), PHOTO)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>404</html>", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "convert it"),
    ],
    ids=["empty", "page", "postscript"],
)
def test_other_content_is_named_with_its_remedy(saved, content, cause):
    with pytest.raises(EdgeNsvmError, match=rf"猫\.JPG: .*{cause}"):
        read_image(saved(content))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "gone.jpg", tmp_path):
        with pytest.raises(EdgeNsvmError, match=f"{path.name}: cannot read"):
            read_image(path)


@given(
    st.sampled_from(FORMATS), st.dictionaries(st.integers(0, 200), st.integers(0, 255), max_size=3)
)
def test_a_garbled_header_gives_pixels_or_our_error(tmp_path_factory, kind, changes):
    content = bytearray(encode(PHOTO, kind))
    for offset, value in changes.items():
        content[offset] = value
    path = tmp_path_factory.getbasetemp() / "garbled"
    path.write_bytes(content)
    try:
        assert read_image(path).nbytes == decode_bytes(path)[1]
    except EdgeNsvmError as error:
        assert "garbled" in str(error)


@pytest.mark.parametrize(("progressive", "share"), [(False, 0.98), (True, 0.7)])
def test_a_jpeg_that_lacks_little_is_read_with_one_warning(saved, caplog, progressive, share):
    tall = PHOTO.resize((192, 512))
    content = encode(tall, "JPEG", progressive=progressive)
    path = saved(content[: int(share * len(content))])
    assert_shows(read_image(path)[:464], tall.crop((0, 0, 192, 464)))
    read_image(path)
    assert caplog.text.count("猫.JPG is truncated") == 1


@pytest.mark.parametrize(("kind", "body", "error"), [(b"tEXt", b"a\0b", 1), (b"pHYs", b"a", 0)])
def test_a_faulty_note_does_not_cost_a_png(saved, kind, body, error):
    content = encode(PHOTO.rotate(90, expand=True), "PNG", exif=oriented(6))
    chunk = struct.pack(
        f">I4s{len(body)}sI", len(body), kind, body, zlib.crc32(kind + body) ^ error
    )
    content = content[:33] + chunk + content[33:]
    assert np.array_equal(read_image(saved(content)), BGR)
    assert image_suffix(content) == ".png"


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_picture_is_turned_as_an_ordinary_one_is(saved, orientation):
    grey, exif = BGR[..., 0], oriented(orientation)
    expected = read_image(saved(encode(Image.fromarray(grey), "PNG", exif=exif)))
    deep = Image.fromarray(grey.astype(np.uint16) << 8)
    assert np.array_equal(read_image(saved(encode(deep, "PNG", exif=exif))), expected)


def test_the_heic_reader_is_not_loaded_for_other_photos(saved):
    script = "import sys, edge_nsvm; edge_nsvm.read_image(sys.argv[1]); print(list(sys.modules))"
    path = saved(encode(PHOTO, "JPEG"))
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert "PIL" in loaded and "heif" not in loaded


def test_the_callers_own_pillow_still_refuses_a_cut_file(saved):
    path = saved(encode(PHOTO, "JPEG")[:-2])
    read_image(path)
    with pytest.raises(OSError, match="truncated"), Image.open(path) as image:
        image.load()
