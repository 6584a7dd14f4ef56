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


def cvat_video(root):
    (root / "images/a.jpg").rename(root / "images/frame_000000.jpg")
    (root / "images/empty.jpg").rename(root / "images/frame_000001.jpg")
    track = '<track label="{}"><box frame="0" outside="0" {box}/><box frame="1" outside="1" {box}/>'
    corners = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'
    tracks = "".join(track.format(n, box=corners.format(*box)) + "</track>" for n, *box in BOXES)
    write(root / "annotations.xml", f"<annotations>{tracks}</annotations>")


def cvat_shapes(root):
    shapes = (
        '<mask label="nut" rle="0, 400" left="10" top="20" width="20" height="20"/><tag label="x"/>'
        '<ellipse label="Schraube ö" cx="70" cy="20" rx="20" ry="10"/>'
    )
    image = f'<image name="a.jpg" subset="default" width="100" height="50">{shapes}</image>'
    write(root / "annotations.xml", f"<annotations>{image}</annotations>")


def yolo_shapes(line, yaml=""):
    def export(root):
        rows = [(n, a / 100, b / 50, c / 100, d / 50) for n, (_, a, b, c, d) in enumerate(BOXES)]
        lines = (
            line.format(*row, box=box)
            for row, box in zip(rows, yolo_text().splitlines(), strict=True)
        )
        write(root / "labels/a.txt", "\n".join(lines))
        write(root / "data.yaml", f"{yaml}\nnames: {json.dumps(NAMES)}")

    return export


def regions():
    """As Label Studio has them, in percent. The second is drawn upright and turned."""
    size = {"original_width": 100, "original_height": 50}
    return [
        {"x": 10, "y": 40, "width": 20, "height": 40, "rectanglelabels": NAMES[:1], **size},
        {"x": 90, "y": 20, "width": 20, "height": 80, "rotation": 90, "labels": NAMES[1:], **size},
    ]


def label_studio_json(root):
    result = [{"id": str(n), "value": region} for n, region in enumerate(regions())]
    annotations = [{"result": [], "was_cancelled": True}, {"result": result}]
    data = {"image": "/data/upload/3/0a1b2c3d-a.jpg"}
    write(root / "project-3.json", [{"data": data, "annotations": annotations}])


def label_studio_min(root):
    image = "/data/local-files/?d=my%20photos/a.jpg"
    write(
        root / "p.json", [{"image": image, "label": regions(), "annotator": 1, "annotation_id": 1}]
    )


def label_studio_csv(root):
    cell = json.dumps(regions()).replace('"', '""')
    write(root / "p.csv", f'annotation_id,annotator,image,label\n1,1,s3://b/a.jpg,"{cell}"')


def boxes(keys, centred=False):
    sized = [(n, x0, y0, x1 - x0, y1 - y0) for n, x0, y0, x1, y1 in BOXES]
    placed = [(n, x + centred * w / 2, y + centred * h / 2, w, h) for n, x, y, w, h in sized]
    return [dict(zip(keys.split(), each, strict=True)) for each in placed]


def edge_impulse(root):
    found = boxes("label x y width height")
    write(root / "images/bounding_boxes.labels", {"boundingBoxes": {"a.jpg": found}})
    file = {"path": "images/a.jpg", "category": "training", "boundingBoxes": found}
    write(root / "info.labels", {"files": [file | {"label": {"type": "unlabeled"}}]})


def create_ml(root):
    found = boxes("label x y width height", centred=True)
    annotations = [{"label": each["label"], "coordinates": each} for each in found]
    write(root / "images/a.json", [{"image": "a.jpg", "annotations": annotations}])


def makesense_boxes(heading):
    def export(root):
        rows = ("{n},{x},{y},{w},{h},a.jpg,100,50".format(**each) for each in boxes("n x y w h"))
        write(root / "labels_test-rig_2024.csv", heading + "\n".join(rows))

    return export


def makesense_polygons(root):
    found = {
        str(n): {
            "shape_attributes": {"all_points_x": [x0, x1, x0], "all_points_y": [y0, y0, y1]},
            "region_attributes": {"label": label},
        }
        for n, (label, x0, y0, x1, y1) in enumerate(BOXES)
    }
    write(root / "labels.json", {"a.jpg": {"filename": "a.jpg", "regions": found}})


def roboflow_retinanet(root):
    rows = ("a.jpg,{1},{2},{3},{4},{0}".format(*box) for box in BOXES)
    write(root / "images/_annotations.csv", "\n".join(rows))


def roboflow_keras(root):
    write(root / "images/_annotations.txt", "a.jpg 10,20,30,40,0 50,10,90,30,1\nempty.jpg\n")
    write(root / "images/_classes.txt", "\n".join(NAMES))


def roboflow_masks(root):
    save(Image.fromarray(painted((1, 2))), root / "images/a_mask.png")
    write(root / "images/_classes.csv", "Pixel Value, Class\n0, background\n1, nut\n2, Schraube ö")


def labelme_converted(root):
    indexed_mask(root)
    (root / "classes.txt").rename(root / "class_names.txt")
    save(Image.fromarray(painted((2, 1))), root / "SegmentationObject/a.png")
    for previews in ("SegmentationClassVisualization", "Visualization"):
        photo(root / previews / "a.jpg")


def label_studio_yolo_beside_the_originals(root):
    yolo(root)
    (root / "labels/a.txt").rename(root / "labels/0a1b2c3d-a.txt")


def makesense_archive(root):
    write(root / ".export/a.xml", voc_text())
    shutil.make_archive(root / "labels_my-project", "zip", root / ".export")


def a_table_for_each_class(root):
    for name, *box in BOXES:
        write(root / f"{name}.csv", "file,label,x1,y1,x2,y2\na,{},{},{},{},{}".format(name, *box))


def in_pixels(marks):
    return sorted(
        (m.label, *np.rint([100 * m.left, 50 * m.top, 100 * m.right, 50 * m.bottom])) for m in marks
    )


@pytest.mark.parametrize(
    "export",
    [
        *(voc, voc_of_a_larger_original, coco, yolo, yolo_with_yaml, labelme, cvat, spreadsheet),
        *(indexed_mask, coloured_mask, masks_by_folder, two_formats),
        *(cvat_video, cvat_shapes, label_studio_json, label_studio_min, label_studio_csv),
        *(edge_impulse, create_ml, makesense_polygons, labelme_converted, a_table_for_each_class),
        *(label_studio_yolo_beside_the_originals, makesense_archive),
        *(roboflow_retinanet, roboflow_keras, roboflow_masks, makesense_boxes("")),
        makesense_boxes(
            "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"
        ),
        yolo_shapes("{box} 0.9 0.9 0.1 0.1", "kpt_shape: [2, 2]"),
        yolo_shapes("{box} 0.9 0.9 2 0.0 0.0 0"),
        yolo_shapes("{0} {1} {2} {3} {2} {3} {4}"),
        yolo_shapes("{0} {1} {2} {3} {2} {3} {4} {1} {4} 7"),
    ],
)
def test_every_format_gives_the_same_boxes_and_keeps_the_negative(tmp_path, export, caplog):
    photo(tmp_path / "images/a.jpg"), photo(tmp_path / "images/empty.jpg")
    export(tmp_path)
    caplog.set_level("INFO", "edge_nsvm")
    marked, empty = read_marked(tmp_path, "train")
    assert (in_pixels(marked.marks), empty.marks) == (sorted(BOXES), ())
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert "Reading the marks as " in caplog.text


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


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", "<annotation><object>", "no element found"),
        ("a.xml", voc_text([("nut", "nan", 0, 1, 1)]), "'nan' is not a number"),
        ("a.json", {"shapes": [{"points": [[1, 1]]}]}, "'label' is missing"),
        ("a.txt", "0 .5 .5 .1 .1\n0 .5", "line 2"),
        ("a.csv", "image,x,y\na.jpg,1,one", "line 2: 'one' is not a number"),
        ("a.csv", "image,x,y,label\na.jpg,1,1,nut\na.jpg,2,2,", "line 3: its 'label' is empty"),
        ("a.csv", "image;x;y\na.jpg;1.200;30", "'1.200' may be in thousands"),
        ("a.csv", "image,x,y,species\na,1,1,ant\na,9,9,bee", "'species' the heading 'label'"),
        ("all.json", coco_content(None), "no file name"),
        ("a.json", {"objects": []}, "no reader knows"),
        ("all.csv", "picture,u,v\na.jpg,10,20", "no reader knows"),
        ("a_mask.png", "no picture", "cannot identify"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, name, content, cause):
    photo(tmp_path / "a.jpg"), write(tmp_path / name, content)
    with pytest.raises(EdgeNsvmError, match=f"{name}: .*{cause}"):
        read_marked(tmp_path, "train")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("data.yaml", "names: [{0: nut}]", "must be a list"),
        ("classes.txt", "# parts\nnut\nbolt", "each line is a class"),
        ("classes.txt", "nut", "no number 1"),
    ],
)
def test_a_faulty_list_of_classes_is_named(tmp_path, name, text, cause):
    photo(tmp_path / "a.jpg"), write(tmp_path / "a.txt", yolo_text()), write(tmp_path / name, text)
    with pytest.raises(EdgeNsvmError, match=cause):
        read_marked(tmp_path, "train")


def test_each_folder_of_labelimg_has_its_own_classes(tmp_path):
    lists = {"monday": ["#8 screw", "nut"], "tuesday": ["nut", "#8 screw"]}
    for day, names in lists.items():
        photo(tmp_path / day / "a.jpg"), write(tmp_path / day / "a.txt", yolo_text())
        write(tmp_path / day / "classes.txt", "\n".join(names))
    marked = read_marked(tmp_path, "train")
    assert [[mark.label for mark in each.marks] for each in marked] == list(lists.values())
    photo(tmp_path / "friday/a.jpg"), write(tmp_path / "friday/a.txt", yolo_text())
    with pytest.raises(EdgeNsvmError, match="calls class 0 '#8 screw', and"):
        read_marked(tmp_path, "train")


def test_a_label_in_another_case_is_the_same_class(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "p.csv", "Disc,5,5,a.jpg,100,50\ndisc,9,5,a.jpg,100,50\ndisc,7,9,a.jpg,100,50")
    for known, label in ((), "disc"), (["DISC"], "DISC"):
        marks = read_marked(tmp_path, "test", known)[0].marks
        assert [(mark.label, mark.is_point) for mark in marks] == [(label, True)] * 3


def test_a_sliver_leaves_the_other_instances_of_a_mask_whole(tmp_path):
    mask = np.zeros((50, 100), np.uint8)
    for n in range(100):
        mask[n // 20 * 5 : n // 20 * 5 + 5, n % 20 * 5 : n % 20 * 5 + 5] = n + 1
    mask[40, 10:30] = 101
    photo(tmp_path / "a.jpg"), save(Image.fromarray(mask), tmp_path / "masks/a.png")
    assert len(read_marked(tmp_path, "train")[0].marks) == 101


def test_label_studios_coco_marks_a_turned_photo_upright_and_loses_points(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (50, 100)).save(tmp_path / "a.jpg", exif=exif)
    content = coco_content() | {"info": {"contributor": "Label Studio"}}
    content["images"][0] |= {"width": 50, "height": 100}
    content["annotations"][1] |= {"bbox": [25, 20, 20, 40], "segmentation": [[25, 20, 45, 60]]}
    write(tmp_path / "result.json", content)
    assert in_pixels(read_marked(tmp_path, "train")[0].marks) == sorted(BOXES)
    content["annotations"] = [content["annotations"][0] | {"keypoints": [10, 20, 2, 30, 40, 2]}]
    write(tmp_path / "result.json", content)
    with pytest.raises(EdgeNsvmError, match="Export as JSON"):
        read_marked(tmp_path, "train")


def test_a_task_that_nobody_marked_is_not_empty(tmp_path):
    photo(tmp_path / "a.jpg"), photo(tmp_path / "b.jpg"), voc(tmp_path)
    write(tmp_path / "tasks.json", [{"data": {"image": "b.jpg"}, "annotations": []}])
    assert [each.path.name for each in read_marked(tmp_path, "train")] == ["a.jpg"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [False, True])
def test_a_mark_follows_its_pixels_through_a_view(rotation, flip):
    view = View((0.1, 0.1, 0.9, 0.8), rotation, flip)
    shown = view.apply(painted((1, 0)))
    rows, columns = np.nonzero(shown)
    centre = (columns.mean() + 0.5) / shown.shape[1], (rows.mean() + 0.5) / shown.shape[0]
    assert Mark("nut", 0.1, 0.4, 0.3, 0.8).seen_through(view).centre == pytest.approx(centre)
