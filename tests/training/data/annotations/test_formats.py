import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from edge_nsvm import EdgeNsvmError, View
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.tasks.locate.points import Point, read_points, write_points

BOXES = [("nut", 10, 20, 30, 40), ("Schraube ö", 50, 10, 90, 30)]
NAMES = [box[0] for box in BOXES]


def photo(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.full((50, 100, 3), 90, np.uint8))
    return path


def write(path: Path, content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def voc_text(boxes=BOXES, size=(100, 50), name="a.jpg") -> str:
    objects = "".join(
        f"<object><name>{label}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for label, x0, y0, x1, y1 in boxes
    )
    sizes = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{name}</filename>{sizes}{objects}</annotation>"


def yolo_text() -> str:
    return "".join(
        f"{n} {(x0 + x1) / 200} {(y0 + y1) / 100} {(x1 - x0) / 100} {(y1 - y0) / 50}\r\n"
        for n, (_, x0, y0, x1, y1) in enumerate(BOXES)
    )


def coco_content(name="a.jpg") -> dict:
    return {
        "images": [{"id": 7, "file_name": name, "width": 100, "height": 50}],
        "categories": [{"id": n + 3, "name": name} for n, name in enumerate(NAMES)],
        "annotations": [
            {"image_id": 7, "category_id": n + 3, "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for n, (_, x0, y0, x1, y1) in enumerate(BOXES)
        ],
    }


def painted(values, dtype=np.uint8, shape=(50, 100)):
    mask = np.zeros(shape, dtype)
    for value, (_, x0, y0, x1, y1) in zip(values, BOXES, strict=True):
        mask[y0:y1, x0:x1] = value
    return mask


def save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def voc(root):
    write(root / "Annotations/a.xml", voc_text(name="renamed.jpg"))


def voc_of_a_larger_original(root):
    doubled = [(label, *(2 * n for n in box)) for label, *box in BOXES]
    write(root / "images/a.xml", voc_text(doubled, (200, 100)))


def coco(root):
    write(root / "annotations/instances.json", coco_content("C:\\shots\\A.JPG"))


def yolo(root):
    write(root / "labels/a.txt", yolo_text())
    write(root / "labels/classes.txt", "\ufeff" + "\r\n".join(NAMES))
    write(root / "README.txt", "Exported on 1 May")


def yolo_with_yaml(root):
    write(root / "labels/a.txt", yolo_text().replace(".", ","))
    write(root / "data.yaml", "nc: 2\nnames:\n  1: Schraube ö\n  0: nut # M4\n")


def labelme(root):
    shapes = [{"label": n, "points": [[x1, y1], [x0, y0]]} for n, x0, y0, x1, y1 in BOXES]
    write(root / "images/a.json", {"shapes": shapes, "imagePath": "a.jpg"})


def cvat(root):
    boxes = "".join(
        '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*b) for b in BOXES
    )
    write(root / "all.xml", f'<annotations><image name="a.jpg">{boxes}</image></annotations>')


def spreadsheet(root):
    rows = "".join("a.jpg;100;50;{};{},0;{};{};{}\n".format(*box) for box in BOXES)
    write(root / "b.csv", f"Boxes\n\nFilename;width;height;Class;xmin;ymin;xmax;ymax\n{rows}")


def indexed_mask(root):
    image = Image.fromarray(painted((1, 2)))
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    save(image, root / "SegmentationClass/a.png")
    write(root / "classes.txt", "\n".join(["background", *NAMES]))


def coloured_mask(root):
    save(Image.fromarray(painted([(9, 0, 0), (0, 9, 1)], shape=(50, 100, 3))), root / "masks/a.png")
    write(root / "labelmap.txt", "# c\nbackground:0,0,0::\nSchraube ö:0,9,1::\nnut:9,0,0::\n")


def masks_by_folder(root):
    for name, values in zip(NAMES, ((255, 0), (0, 1)), strict=True):
        save(Image.fromarray(painted(values)), root / "ground_truth" / name / "a_mask.png")


def two_formats(root):
    voc(root)
    yolo(root)


def in_pixels(marks):
    return sorted(
        (m.label, *np.rint([100 * m.left, 50 * m.top, 100 * m.right, 50 * m.bottom])) for m in marks
    )


@pytest.mark.parametrize(
    "export",
    [
        *(voc, voc_of_a_larger_original, coco, yolo, yolo_with_yaml, labelme, cvat, spreadsheet),
        *(indexed_mask, coloured_mask, masks_by_folder, two_formats),
    ],
)
def test_every_format_gives_the_same_boxes_and_keeps_the_negative(tmp_path, export, caplog):
    photo(tmp_path / "images/a.jpg"), photo(tmp_path / "images/empty.jpg")
    export(tmp_path)
    marked, empty = read_marked(tmp_path, "train")
    assert (in_pixels(marked.marks), empty.marks) == (sorted(BOXES), ())
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_an_archive_is_read_as_its_folder(tmp_path):
    photo(tmp_path / "set/a.jpg"), voc(tmp_path / "set")
    archive = shutil.make_archive(str(tmp_path / "set"), "zip", tmp_path / "set")
    assert in_pixels(read_marked(Path(archive), "train")[0].marks) == sorted(BOXES)


@pytest.mark.parametrize("place", ["75,10", "0.75,0.2"])
def test_points_come_from_taps_and_from_a_table(tmp_path, place):
    taps = [Point("<b>", 0.25, 0.5)]
    write_points(photo(tmp_path / "a.jpg"), 100, 50, taps)
    photo(tmp_path / "b.jpg"), write(tmp_path / "points.csv", f"image,x,y\nb,{place}\n")
    assert read_points(tmp_path / "a.jpg") == taps
    assert [each.marks for each in read_marked(tmp_path, "train")] == [
        (Mark("<b>", 0.25, 0.5, 0.25, 0.5),),
        (Mark("object", 0.75, 0.2, 0.75, 0.2),),
    ]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_mask_with_soft_edges_gives_whole_objects(tmp_path, suffix):
    photo(tmp_path / "a.jpg")
    cv2.imwrite(
        str(tmp_path / f"a_mask.{suffix}"), cv2.GaussianBlur(painted((255, 255)), (0, 0), 1)
    )
    assert [box[1:] for box in in_pixels(read_marked(tmp_path, "train")[0].marks)] == [
        box[1:] for box in BOXES
    ]


def test_photos_in_a_folder_called_with_mask_are_no_masks(tmp_path):
    photo(tmp_path / "with_mask/a.jpg"), photo(tmp_path / "without_mask/b.jpg"), voc(tmp_path)
    assert len(read_marked(tmp_path, "train")) == 2


@pytest.mark.parametrize("layout", ["folders", "coco", "lists"])
def test_training_and_testing_take_their_own_parts(tmp_path, layout):
    for part, name in (("train", "a"), ("val", "a" if layout == "folders" else "b")):
        if layout == "folders":
            photo(tmp_path / f"images/{part}/a.jpg")
            write(tmp_path / f"labels/{part}/a.txt", yolo_text())
            continue
        photo(tmp_path / f"images/{name}.jpg")
        if layout == "coco":
            write(tmp_path / f"annotations/instances_{part}2017.json", coco_content(f"{name}.jpg"))
        else:
            write(tmp_path / f"Annotations/{name}.xml", voc_text())
            write(tmp_path / f"ImageSets/Main/{part}.txt", f"{name}\n")
    (train,), (test,) = (read_marked(tmp_path, split) for split in ("train", "test"))
    assert train.path < test.path and len(train.marks) == len(test.marks) == 2


def test_a_missing_photo_and_a_box_outside_are_named(tmp_path, caplog):
    photo(tmp_path / "a.jpg"), photo(tmp_path / "turned.jpg")
    write(tmp_path / "a.xml", voc_text([*BOXES, ("nut", 150, 0, 170, 20)]))
    write(tmp_path / "gone.xml", voc_text(name="gone.jpg"))
    write(tmp_path / "lost.txt", yolo_text())
    write(tmp_path / "turned.xml", voc_text(size=(50, 100)))
    (marked,) = read_marked(tmp_path, "train")
    assert in_pixels(marked.marks) == sorted(BOXES)
    for words in ("gone.xml: the photo 'gone.jpg'", "lost.txt", "160, 10 lies outside", "its side"):
        assert words in caplog.text


def test_an_annotation_without_its_photo_gives_the_cause(tmp_path, caplog):
    for name in ("train/a", "one/twin", "two/twin", "test/apart"):
        photo(tmp_path / f"{name}.jpg")
    for name in ("a", "gone", "twin", "apart"):
        write(tmp_path / f"train/{name}.xml", voc_text(name=f"{name}.jpg"))
    read_marked(tmp_path, "train")
    assert "'gone.jpg' is missing, so it is left out" in caplog.text
    assert "'twin.jpg' could be one/twin.jpg or two/twin.jpg" in caplog.text
    assert "another part of the set, as test/apart.jpg" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", "<annotation><object>", "no element found"),
        ("a.xml", voc_text([("nut", "nan", 0, 1, 1)]), "'nan' is not a number"),
        ("a.json", {"shapes": [{"points": [[1, 1]]}]}, "'label' is missing"),
        ("a.txt", "0 .5 .5 .1 .1\n0 .5", "line 2"),
        ("a.csv", "image,x,y\na.jpg,1,one", "line 2: 'one' is not a number"),
        ("a_mask.png", "no picture", "cannot identify"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, name, content, cause):
    photo(tmp_path / "a.jpg"), write(tmp_path / name, content)
    with pytest.raises(EdgeNsvmError, match=f"{name}: .*{cause}"):
        read_marked(tmp_path, "train")


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [False, True])
def test_a_mark_follows_its_pixels_through_a_view(rotation, flip):
    view = View((0.1, 0.1, 0.9, 0.8), rotation, flip)
    shown = view.apply(painted((1, 0)))
    rows, columns = np.nonzero(shown)
    centre = (columns.mean() + 0.5) / shown.shape[1], (rows.mean() + 0.5) / shown.shape[0]
    assert Mark("nut", 0.1, 0.4, 0.3, 0.8).seen_through(view).centre == pytest.approx(centre)
