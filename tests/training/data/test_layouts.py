"""Data sets as they are downloaded and exported. A photo's name starts as its class does."""

import json
import shutil
import unicodedata

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.data.editable import editable
from edge_nsvm.training.data.folders import part_folders, read_classes, split_folder
from tests.pictures.test_folders import touch

CLASSES = ("glass", "paper")
TRAIN, TEST = ("g1", "g2", "p1", "p2"), ("g8", "g9", "p8", "p9")


def label(stem):
    return CLASSES[stem[0] == "p"]


def fill(root, pattern, stems=TRAIN):
    touch(root, *(pattern.format(c=label(stem), n=stem) for stem in stems))


def table(path, header, row, stems=TRAIN):
    rows = [row.format(n=s, c=label(s), g=int(s[0] == "g"), p=int(s[0] == "p")) for s in stems]
    path.write_text("\n".join([header, *rows, ""]), "utf-8")


def assert_reads(data, split, stems):
    dataset = read_classes(data, split, CLASSES if split == "test" else ())
    assert dataset.classes == CLASSES
    assert [path.stem[-2:] for path in dataset.paths] == list(stems)
    assert dataset.labels == (0, 0, 1, 1)


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
@pytest.mark.parametrize(
    ("train", "test", "other"),
    [
        ("seg_train/seg_train/{c}", "seg_test/seg_test/{c}", "seg_pred/seg_pred/1.jpg"),
        ("train_images/{c}", "test_images/{c}", "README.txt"),
        ("Data/Waste/TRAIN/{c}", "Data/Waste/TEST_SIMPLE/{c}", "__MACOSX/Data/._Waste"),
        ("Training Set/{c}", "ValidationData/{c}", "cover.jpg"),
        ("trainset/{c}", "testset/{c}", "labels/1.txt"),
        ("set/train/{c}", "set/valid/{c}", "set/test/1.jpg"),
        ("xray/train/{c}", "xray/test/{c}", "xray/xray/train/glass/1.jpg"),
        ("training/{c}", "evaluation/{c}", "predict/1.jpg"),
        ("{c}/train", "{c}/test", "LICENSE"),
    ],
)
def test_parts_are_found_by_any_name_and_under_any_wrapping(tmp_path, train, test, other, packing):
    data = tmp_path / "data"
    fill(data, train + "/{n}.jpg")
    fill(data, test + "/{n}.jpg", TEST)
    touch(data, other)
    if packing:
        data = tmp_path / shutil.make_archive(data, packing, data)
    assert_reads(data, "train", TRAIN)
    assert_reads(data, "test", TEST)


@pytest.mark.parametrize(
    "classes",
    [
        ("test tube", "toy train"),
        ("bus_station", "train_station"),
        ("invalid id", "valid id"),
        ("test item", "train item"),
        ("test run", "train run"),
    ],
)
def test_classes_whose_names_hold_a_parts_word_stay_classes(tmp_path, classes):
    touch(tmp_path, *(f"{name}/1.jpg" for name in classes))
    assert read_classes(tmp_path, "train").classes == classes


def test_folders_that_may_not_be_the_classes_are_named(tmp_path, caplog):
    fill(tmp_path, "monday/{c}/{n}.jpg")
    fill(tmp_path, "tuesday/{c}/{n}.jpg")
    assert read_classes(tmp_path, "train").classes == ("monday", "tuesday")
    assert "If its folders (glass, paper) are the classes" in caplog.text


def test_the_zone_folders_that_cut_writes_are_not_doubted(tmp_path, caplog):
    touch(tmp_path, "free/bay 1/lot-0.png", "free/gate/lot-0.png")
    touch(tmp_path, "taken/bay 1/lot-9.png", "taken/gate/lot-9.png")
    assert read_classes(tmp_path, "train").classes == ("free", "taken")
    assert not caplog.text
    # No picture of a zone is in two classes, so these are only numbered alike.
    touch(tmp_path, "taken/bay 1/lot-0.png")
    read_classes(tmp_path, "train")
    assert "If its folders (bay 1, gate) are the classes" in caplog.text


def test_a_split_copy_beside_the_raw_photos_is_named_but_days_are_not(tmp_path, caplog):
    for day in ("2025-01-01", "2025-01-02"):
        fill(tmp_path, f"days/{{c}}/{day}/{{n}}.jpg")
    assert read_classes(tmp_path / "days", "train").classes == CLASSES
    assert not caplog.text
    touch(tmp_path / "set", "raw/1.jpg", "split/train/a/1.jpg", "split/test/a/1.jpg")
    read_classes(tmp_path / "set", "train")
    assert "'split' is taken as one class" in caplog.text


def test_a_column_of_parts_may_be_spelled_loosely(tmp_path):
    fill(tmp_path, "{n}.jpg", TRAIN + TEST)
    header = (
        "file,label,split\ng1.jpg,glass,Train\ng2.jpg,glass,\np1.jpg,paper,train\np2,paper,TRAIN"
    )
    table(tmp_path / "all.csv", header, "{n}.jpg,{c},val", TEST)
    assert_reads(tmp_path, "train", TRAIN)
    assert_reads(tmp_path, "test", TEST)


def test_a_mistyped_cell_of_a_one_hot_table_is_named(tmp_path):
    fill(tmp_path, "{n}.jpg", TRAIN + TEST)
    table(tmp_path / "a.csv", "file,glass,paper\ng8.jpg,N/A,0\nTotal,4,4", "{n}.jpg,{g}e0,{p}")
    with pytest.raises(EdgeNsvmError, match=r"g8\.jpg has 'N/A' under glass"):
        read_classes(tmp_path, "train")


def test_a_test_sets_lone_class_is_no_wrapping(tmp_path):
    touch(tmp_path, "set/glass/monday/1.jpg", "set/glass/tuesday/1.jpg")
    assert read_classes(tmp_path, "test", CLASSES).classes == ("glass",)


@pytest.mark.parametrize("folder", [".", "images", "train"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("filename,label", "{n}.jpg,{c}"),
        ("", "{n}.jpg,{c}"),
        ("label,image1", "{c},{n}.jpg"),
        ("id,material", "{n},{c}"),
        (",Class,width,File", "0,{c},640,C:\\photos\\{n}.JPG"),
        ("\ufeffMy photos;\n;\nDatei;Art", '"{n}.jpg"; {c} \r'),
        ("filename, Unlabeled, glass, paper", "{n}.jpg, 0, {g}, {p}"),
        ("image\tglass\tpaper", "{n}\t{g}.0\t{p}.0"),
    ],
)
def test_a_table_gives_the_labels_as_people_and_tools_write_it(tmp_path, folder, header, row):
    fill(tmp_path, folder + "/{n}.jpg")
    table(tmp_path / "labels.csv", header, row)
    assert_reads(tmp_path, "train", TRAIN)
    assert_reads(tmp_path / "labels.csv", "train", TRAIN)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("labels/all.csv", "file,label", "{n}.jpg,{c}"),
        ("images/metadata.jsonl", "", '{{"file_name": "{n}.jpg", "label": "{c}"}}'),
    ],
)
def test_labels_may_have_a_folder_of_their_own_or_be_json_lines(tmp_path, name, header, row):
    fill(tmp_path, "images/{n}.jpg")
    touch(tmp_path, name)
    table(tmp_path / name, header, row)
    assert_reads(tmp_path, "train", TRAIN)
    assert_reads(tmp_path / name, "train", TRAIN)


def test_a_lone_training_part_is_found_beside_photos_to_predict(tmp_path):
    fill(tmp_path, "train/{c}/{n}.jpg")
    touch(tmp_path, "predict/1.jpg")
    assert_reads(tmp_path, "train", TRAIN)


def test_roboflow_has_a_table_in_each_part(tmp_path):
    for part, stems in (("train", TRAIN), ("valid", TEST)):
        fill(tmp_path, part + "/{n}.jpg", stems)
        table(
            tmp_path / part / "_classes.csv", "filename, glass, paper", "{n}.jpg, {g}, {p}", stems
        )
    assert_reads(tmp_path, "train", TRAIN)
    assert_reads(tmp_path, "test", TEST)


def test_a_competitions_test_photos_get_no_labels_from_its_other_tables(tmp_path):
    for part in ("train", "test"):
        fill(tmp_path, part + "_images/{n}.jpg")
    table(tmp_path / "train.csv", "id_code,diagnosis", "{n},{c}")
    table(tmp_path / "test.csv", "id_code", "{n}")
    table(tmp_path / "sample_submission.csv", "id_code,diagnosis", "{n},glass")
    assert_reads(tmp_path, "train", TRAIN)
    with pytest.raises(EdgeNsvmError, match=r"test_images: .*no file labels them"):
        read_classes(tmp_path, "test")


def test_tables_may_split_one_folder_of_photos(tmp_path):
    fill(tmp_path, "images/{n}.jpg", TRAIN + TEST)
    table(tmp_path / "train.csv", "file,label", "{n}.jpg,{c}")
    table(tmp_path / "test.csv", "file,label", "{n}.jpg,{c}", TEST)
    assert_reads(tmp_path, "train", TRAIN)
    assert_reads(tmp_path, "test", TEST)


@pytest.mark.parametrize("folders", [("", ""), ("training/", "testing/")])
def test_edge_impulse_names_each_photos_part(tmp_path, folders):
    files = []
    for folder, part, stems in zip(folders, ("training", "testing"), (TRAIN, TEST), strict=True):
        fill(tmp_path, folder + "{n}.jpg", stems)
        files += [
            {"path": f"{folder}{s}.jpg", "category": part, "label": {"label": label(s)}}
            for s in stems
        ]
    (tmp_path / "info.labels").write_text(json.dumps({"version": 1, "files": files}))
    assert_reads(tmp_path, "train", TRAIN)
    assert_reads(tmp_path, "test", TEST)


@pytest.mark.parametrize("pattern", ["train/{c}.{n}.jpg", "{c}-!-1{n[1]}.jpg"])
def test_the_label_may_start_each_photos_name(tmp_path, pattern):
    fill(tmp_path, pattern)
    dataset = read_classes(tmp_path, "train")
    assert (dataset.classes, dataset.labels) == (CLASSES, (0, 0, 1, 1))


def test_a_table_sorts_batches_but_leaves_class_folders_alone(tmp_path):
    fill(tmp_path / "batches", "part_{n[1]}/{n}.jpg")
    table(tmp_path / "batches/metadata.csv", "image,age,label", "{n},30,{c}")
    assert_reads(tmp_path / "batches", "train", TRAIN)
    fill(tmp_path / "classes", "{c}/{n}.jpg")
    table(tmp_path / "classes/results.csv", "source,label", "{c}/{n}.jpg,glass")
    table(tmp_path / "classes/credits.csv", "file,author", "{n}.jpg,author {n}")
    assert_reads(tmp_path / "classes", "train", TRAIN)


def test_every_row_and_photo_that_is_left_out_is_named(tmp_path, caplog):
    fill(tmp_path, "{n}.jpg", [*TRAIN, "both", "none", "unlisted"])
    header = "filename,glass,paper\ngone.jpg,1,0\nboth.jpg,1,1\nnone.jpg,0,0"
    table(tmp_path / "_classes.csv", header, "{n}.jpg,{g},{p}")
    assert_reads(tmp_path, "train", TRAIN)
    assert all(f"{name}.jpg" in caplog.text for name in ("gone", "both", "none", "unlisted"))


def test_a_doubtful_column_or_table_is_asked_about(tmp_path):
    fill(tmp_path, "{n}.jpg")
    table(tmp_path / "a.csv", "file,material,owner", "{n}.jpg,{c},me")
    with pytest.raises(EdgeNsvmError, match=r"a\.csv: .*cannot tell which column.*material, owner"):
        read_classes(tmp_path, "train")
    table(tmp_path / "a.csv", "file,label", "{n}.jpg,{c}")
    table(tmp_path / "b.csv", "file,label", "{n}.jpg,not {c}")
    with pytest.raises(EdgeNsvmError, match=r"a\.csv and b\.csv both label"):
        read_classes(tmp_path, "train")


def test_teachable_machine_gives_an_archive_for_each_class(tmp_path):
    fill(tmp_path, "{c}/{n}.jpg")
    for name, ending in zip(CLASSES, ("", " (1)"), strict=True):
        shutil.make_archive(tmp_path / f"data/{name}-samples{ending}", "zip", tmp_path / name)
    assert_reads(tmp_path / "data", "train", TRAIN)
    shutil.make_archive(tmp_path / "all", "zip", tmp_path, "data")
    assert_reads(tmp_path / "all.zip", "train", TRAIN)


def test_accents_are_composed_and_both_spellings_are_one_class(tmp_path):
    touch(tmp_path, unicodedata.normalize("NFD", "geöffnet/1.jpg"), "geöffnet/2.jpg", "zu/1.jpg")
    dataset = read_classes(tmp_path, "train")
    assert (dataset.classes, dataset.labels) == (("geöffnet", "zu"), (0, 0, 1))


def test_videos_in_class_folders_are_clips_but_a_live_photos_is_not(tmp_path):
    touch(tmp_path, "glass/1.heic", "glass/1.mov", "paper/walk.mp4")
    dataset = read_classes(tmp_path, "train")
    assert (dataset.classes, dataset.clips) == (CLASSES, ((tmp_path / "paper/walk.mp4", 1),))


def test_class_folders_are_taught_in_place_and_other_layouts_in_a_copy(tmp_path):
    data = tmp_path / "data"
    assert editable(data) == data
    fill(data, "set/seg_train/seg_train/{c}/{n}.jpg")
    fill(data, "set/seg_test/{c}/{n}.jpg", TEST)
    assert editable(data) == data
    assert part_folders(data) == [data / "set/seg_train/seg_train", data / "set/seg_test"]
    shutil.make_archive(data, "zip", data)
    copy = editable(tmp_path / "data.zip")
    assert split_folder(copy, "train") == tmp_path / "data-classes/train"
    assert_reads(copy, "train", TRAIN)
    assert_reads(copy, "test", TEST)
    (copy / "train/glass/g1.jpg").unlink()
    assert not (editable(tmp_path / "data.zip") / "train/glass/g1.jpg").exists()


@pytest.mark.parametrize("photo", ["glass/1.jpg", "train/1.jpg", "glass/monday/1.jpg"])
def test_the_first_class_of_a_new_set_is_no_wrapping(tmp_path, photo):
    touch(tmp_path, photo)
    assert [split_folder(editable(tmp_path), "train")] == part_folders(tmp_path) == [tmp_path]


def test_each_part_may_be_an_archive_that_holds_its_own_folder(tmp_path):
    for part, stems in ("train", TRAIN), ("holdout", TEST):
        fill(tmp_path / "loose", part + "/{c}/{n}.jpg", stems)
        shutil.make_archive(tmp_path / "data" / part, "zip", tmp_path / "loose", part)
    assert_reads(tmp_path / "data", "train", TRAIN)
    assert_reads(tmp_path / "data", "test", TEST)


@pytest.mark.parametrize("places", [("waste", "waste/waste"), ("Waste/Waste", "waste/Waste")])
def test_a_set_that_a_download_holds_twice_is_read_once(tmp_path, places, caplog):
    for place in places:
        fill(tmp_path, place + "/{c}/{n}.jpg")
    assert_reads(tmp_path, "train", TRAIN)
    assert "the same classes again" in caplog.text
    assert "holds no photos" not in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.txt", "".join(f"images/{n}.jpg {label(n)}\n" for n in TRAIN)),
        ("labels.json", json.dumps({f"{n}.jpg": label(n) for n in TRAIN})),
        ("train.json", json.dumps([{"image": n, "w": 9, "class": label(n)} for n in TRAIN])),
        ("all.csv", "".join(f"TRAIN,gs://bucket/{n}.jpg,{label(n)}\n" for n in TRAIN)),
        ("tags.csv", "".join(f'{n}.jpg,"[{label(n)}]"\n' for n in TRAIN)),
        ("tags.json", json.dumps([{"image": n, "annotations": [label(n)]} for n in TRAIN])),
        ("case.csv", "file,label\ng1,glass\ng2,Glass\np1,paper\np2,paper"),
        (
            "p.json",
            json.dumps(
                [
                    {
                        "data": {"image": f"/data/upload/1/0a1b2c3d-{n}.jpg"},
                        "annotations": [{"result": [{"value": {"choices": [label(n)]}}]}],
                    }
                    for n in TRAIN
                ]
            ),
        ),
        (
            "p.csv",
            "annotation_id,annotator,kind,image\n"
            + "".join(f"1,1,{label(n)},{n}.jpg\n" for n in TRAIN),
        ),
        (
            "annotations.xml",
            "<annotations>"
            + "".join(f'<image name="{n}.jpg"><tag label="{label(n)}"/></image>' for n in TRAIN)
            + "</annotations>",
        ),
        ("a.csv", "annotator,choice,image\n" + "".join(f"1,{label(n)},{n}.jpg\n" for n in TRAIN)),
    ],
    ids=lambda value: value[:12],
)
def test_lists_and_json_give_labels_as_tables_do(tmp_path, name, text):
    fill(tmp_path, "images/{n}.jpg")
    (tmp_path / name).write_text(text)
    assert_reads(tmp_path, "train", TRAIN)


@pytest.mark.parametrize("pattern", ["{}_{}.jpg", "{} ({}).jpg", "{}{}.jpg"])
def test_a_numbered_name_gives_the_class_unless_a_camera_chose_it(tmp_path, pattern):
    for folder, names in ("named", ("great_dane", "pug")), ("mixed", ("IMG", "DSC")):
        touch(tmp_path / folder, *(pattern.format(name, n) for name in names for n in (1, 12)))
    assert read_classes(tmp_path / "named", "train").classes == ("great_dane", "pug")
    with pytest.raises(EdgeNsvmError, match="not in class folders"):
        read_classes(tmp_path / "mixed", "train")
    shutil.copytree(tmp_path / "named", tmp_path / "pets/images")
    assert read_classes(tmp_path / "pets", "train").classes == ("great_dane", "pug")
    shutil.copytree(tmp_path / "named", tmp_path / "begun/dog")
    assert editable(tmp_path / "begun") == tmp_path / "begun"


@pytest.mark.parametrize(
    ("name", "row"), [("meta/{}.txt", "{c}/{n}"), ("{}.txt", "images/{c}/{n}.jpg {g}")]
)
def test_lists_split_class_folders(tmp_path, name, row):
    fill(tmp_path, "images/{c}/{n}.jpg", TRAIN + TEST)
    for part, stems in ("train", TRAIN), ("test", TEST):
        touch(tmp_path, name.format(part))
        table(tmp_path / name.format(part), "", row, stems)
    assert_reads(tmp_path, "train", TRAIN)
    assert_reads(tmp_path, "test", TEST)


def test_a_photo_that_both_tables_list_is_not_trained_on(tmp_path):
    fill(tmp_path, "images/{n}.jpg", TRAIN + TEST)
    table(tmp_path / "train.csv", "file,label", "{n}.jpg,{c}", TRAIN + TEST[:1])
    table(tmp_path / "test.csv", "file,label", "{n}.jpg,{c}", TEST)
    assert_reads(tmp_path, "train", TRAIN)


def test_a_class_called_unlabeled_is_doubted(tmp_path, caplog):
    touch(tmp_path, "glass/1.jpg", "paper/1.jpg", "Unlabeled/1.jpg")
    read_classes(tmp_path, "train")
    assert "Unlabeled is taken as a class" in caplog.text
