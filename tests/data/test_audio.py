"""Sound files in folders and tables, from `init` to detections in a long recording."""

import copy
import json
import pickle
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

import netrunner
from netrunner.config import read_config
from netrunner.config.overrides import parse_overrides
from netrunner.config.reading import as_config
from netrunner.data import open_data
from netrunner.data.audio.detection import find_sounds
from netrunner.data.audio.files import opened, read_mono
from netrunner.data.digests import data_digests
from netrunner.data.pipeline import Dataset
from netrunner.data.training_data import Share
from netrunner.recipes.audio import alternatives
from netrunner.support.errors import NetrunnerError
from tests.support.exports import Header
from tests.support.sounds import QUICK, SWEEPS, folder_of_words, save, word
from tests.support.tables import everything, parse, write

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def changed(config, **keys):
    return as_config(config, parse_overrides({f"data.{key}": each for key, each in keys.items()}))


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    config = netrunner.init(folder_of_words(folder / "words"), folder / "words.cfg", quiet=True)
    return netrunner.train(
        config, out=folder / "run", overrides=QUICK, threads=1, quiet=True, plot=False
    ).best


def test_a_folder_of_classes_needs_no_answers_and_gets_a_small_causal_network(init):
    Path(folder_of_words("words", 4), "up", "voice.m4a").write_bytes(b"?")
    config, said = init("words")
    assert (config.data.type, config.data.target) == ("audio", ("label",))
    assert "voice.m4a: skipped" in said
    network = netrunner.network.wiring.Network(config, open_data(config).codec.shape)
    assert network.parameter_count < 32_000
    assert network.layers[network.topology.lookahead_layer].section == "pool"


def test_a_folder_named_null_is_a_class(init):
    folder_of_words("words", 12)
    for number in range(3):
        save(f"words/null/{number}.wav", word("flat", 50 + number))
    assert "null" in open_data(init("words")[0]).codec.targets[0].labels


def test_new_clips_get_their_classes(run, weights):
    for label in SWEEPS:
        save(f"new/{label}/clip.flac", word(label, 99))
    rows = parse(run("predict", weights, "new").stdout)
    assert [(row["file"], row["label"]) for row in rows] == [
        (f"new/{each}/clip.flac", each) for each in SWEEPS
    ]
    assert float(rows[0]["end"]) == pytest.approx(len(word("up", 99)) / 8000, abs=0.001)
    assert json.loads(run("eval", weights, "new", "--json").stdout)["accuracy"] == 1


def test_rate_depth_channels_and_level_do_not_matter(weights):
    high = word("up", 7, 44100)
    paths = [
        save("plain.wav", word("up", 7)),
        save("quiet.wav", word("up", 7) / 30, subtype="FLOAT"),
        save("deep.flac", np.c_[high, high / 2], 44100, subtype="PCM_24"),
        save("WIDE.WAV", np.c_[0 * high, high, 0 * high], 44100, subtype="PCM_32", format="WAVEX"),
        save("coarse.wav", word("up", 7, 11025), 11025, subtype="PCM_U8"),
    ]
    result = netrunner.load(weights).predict({"file": list(map(str, paths))})
    assert result["label"].tolist() == ["up"] * 5
    assert result["P(up)"] == pytest.approx(result["P(up)"][0], abs=0.02)


def test_a_table_of_paths_holds_back_whole_speakers(init):
    folder_of_words("corpus/clips", 4)
    rows = [[f"clips/{label}/{n}.wav", label, f"voice {n}"] for label in SWEEPS for n in range(4)]
    write(Path("corpus/list.csv"), ["where", "word", "who"], rows)
    config, _ = init("corpus/list.csv", "--target", "word", "--group", "who")
    assert (config.data.audio, config.data.group) == ("where", "who")
    held = open_data(config).held_back
    assert held.count == 3
    assert len(set(held.batch(np.arange(3)).lengths)) == 1  # a speaker's clips have one length


def test_a_frame_of_paths_can_have_a_number_as_its_target():
    folder_of_words("words", 4)
    paths = sorted(map(str, Path("words").glob("*/*.wav")))
    config = netrunner.init(
        {"clip": paths, "level": np.arange(12) / 7}, audio="clip", target="level"
    )
    few = {"net.max_batches": 2, "net.refit": 0}
    result = netrunner.train(config, out="run", overrides=few, threads=1, plot=False).model.predict(
        paths[0]
    )
    assert list(result) == ["clip", "start", "end", "level"]


def test_a_long_recording_gives_each_word_with_its_times(run, weights):
    spoken = {1.0: "up", 2.2: "down", 9.9: "flat", 14.0: "flat", 21.5: "up"}
    samples = np.random.default_rng(0).normal(0.01, 0.001, 25 * 16000)
    for start, label in spoken.items():
        sound = word(label, int(start * 10), 16000)
        samples[int(start * 16000) :][: len(sound)] += sound
    rows = parse(run("predict", weights, save("long.wav", samples, 16000)).stdout)
    assert [row["label"] for row in rows] == list(spoken.values())
    assert [float(row["start"]) for row in rows] == pytest.approx(list(spoken), abs=0.1)
    assert all(0.25 < float(row["end"]) - float(row["start"]) < 0.6 for row in rows)


def test_events_are_looked_for_in_a_short_recording_too(run, weights):
    pause = np.zeros(2400)
    path = save("two.wav", np.concatenate([pause, word("up", 1), pause, word("up", 2), pause]))
    assert len(parse(run("predict", weights, path).stdout)) == 1
    rows = parse(run("predict", weights, path, "--events").stdout)
    assert [row["label"] for row in rows] == ["up", "up"]
    assert list(rows[0]) == ["file", "label", "start", "end", "probability"]
    assert len(netrunner.load(weights).predict_events(save("mute.wav", pause))["label"]) == 0


def test_a_recording_of_noise_alone_gives_no_row(run, weights):
    outcome = run(
        "predict", weights, save("hiss.wav", np.random.default_rng(0).normal(0, 0.1, 80_000))
    )
    assert outcome.stdout == "file,start,end,label,P(down),P(flat),P(up)\n"
    assert "hiss.wav" in outcome.stderr


def test_memory_does_not_grow_with_a_recording(weights):
    model, peaks = netrunner.load(weights), []
    second = np.pad(word("up", 1), (0, 8000))[:8000]
    for seconds in (450, 900):
        save("long.wav", np.tile(second, seconds))
        model.predict("long.wav")
        tracemalloc.start()
        assert len(model.predict("long.wav")["label"]) == seconds
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_steady_sound_gives_an_event_for_each_stretch_of_one_class():
    def hum(label, seconds):
        return np.sin(np.arange(seconds * 8000) * {"low": 0.3, "high": 2}[label]) / 4

    for number, label in enumerate(["low", "high"] * 4):
        save(f"motors/{label}/{number}.wav", hum(label, 1) / (1 + number))
    model = netrunner.train(netrunner.init("motors"), overrides=QUICK, threads=1, plot=False).model
    path = save("motor.wav", np.concatenate([hum("low", 6), hum("high", 3)]))
    assert model.predict(path)["end"].tolist() == [1.5, 3, 4.5, 6, 7.5, 9]
    events = model.predict_events(path)
    assert (events["label"].tolist(), events["end"].tolist()) == (["low", "high"], [6, 9])


def test_words_that_run_together_are_cut_where_they_are_quietest():
    pair = np.concatenate([np.zeros(8000), word("up", 1), word("up", 2)])
    first, _ = find_sounds(save("pair.wav", pair), 0.5, steady=False)
    assert first.end == pytest.approx(1 + len(word("up", 1)) / 8000, abs=0.03)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("bad.wav", lambda raw: raw[:1000], "cut off"),
        ("bad.wav", lambda raw: b"", "damaged"),
        ("bad.wav", lambda raw: b"<html>" * 99, "damaged"),
        ("bad.flac", lambda raw: raw[: len(raw) // 2], "cut off"),
        ("bad.flac", lambda raw: raw[:2000] + bytes(9) + raw[2009:], "damaged"),
        ("bad.wav", lambda raw: raw[:40] + bytes(4) + raw[44:], "never finished"),
    ],
)
def test_a_damaged_file_is_named(run, weights, name, damage, cause):
    path = save(Path(folder_of_words("words", 3), "up", name), word("up", 5, 48000), 48000)
    path.write_bytes(damage(path.read_bytes()))
    for outcome in (run("init", "words"), run("predict", weights, path)):
        assert outcome.status == 2
        assert f"{path}: " in outcome.stderr
        assert cause in outcome.stderr


@pytest.mark.parametrize(
    ("kind", "subtype"),
    [
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
        ("FLAC", None),
        ("WAV", "IMA_ADPCM"),
        ("RF64", None),
        ("W64", None),
        ("AIFF", None),
    ],
)
def test_no_format_is_read_in_part(kind, subtype):
    random = np.random.default_rng(0)
    path = save("sound", random.normal(0, 0.1, 40_000), format=kind, subtype=subtype)

    def length(raw):
        path.write_bytes(raw)
        with opened(path) as file:
            return len(read_mono(file, path))

    whole = path.read_bytes()
    assert length(whole) >= 40_000
    places = random.integers(200, len(whole) - 200, 15).tolist()
    damaged = [whole[:at] for at in places]
    if kind == "OGG":
        assert length(whole + b"TAG" * 40) == 40_000
        *_, before_last, last = (match.start() for match in re.finditer(b"OggS", whole))
        damaged += [whole[:last], whole[:before_last] + whole[last:], whole * 2]
    if kind in ("OGG", "FLAC"):  # the others have no checksums
        damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for raw in damaged:
        with pytest.raises(NetrunnerError, match=r"^sound: "):
            length(raw)


def test_samples_that_are_no_numbers_and_missing_files_are_named(run, weights):
    assert (
        "nan.wav: "
        in run("predict", weights, save("nan.wav", [0.1, np.nan], subtype="FLOAT")).stderr
    )
    write(Path("list.csv"), ["file", "note"], [["nan.wav", "a"], ["gone.wav", "b"]])
    assert "list.csv:3: there is no file gone.wav" in run("predict", weights, "list.csv").stderr


def test_a_silent_file_is_named_and_left_out_unless_its_class_is_silence(run, init, weights):
    save(Path(folder_of_words("words", 4), "up", "mute.wav"), np.zeros(3000))
    _, said = init("words", "--set", "data.valid_fraction=0")
    assert "words/up/mute.wav" in said
    assert "12 clips to train on" in said
    assert len(parse(run("predict", weights, "words/up").stdout)) == 4
    for number in range(3):
        save(f"words/nothing/{number}.wav", np.zeros(3000 + number))
    assert "15 clips to train on" in run("init", "words", "--set", "data.valid_fraction=0").stderr


def test_folders_that_could_be_parts_rather_than_classes_are_refused(run, init):
    folder_of_words("all/train", 3)
    folder_of_words("all/test", 3)
    assert "class is unclear" in run("init", "all").stderr
    assert open_data(init("all/*/*/*.wav")[0]).codec.targets[0].labels == tuple(SWEEPS)


def test_a_long_file_trains_in_pieces_on_one_side_of_the_split(init):
    save(Path(folder_of_words("words", 20), "flat", "long.wav"), np.tile(word("flat", 1), 40))
    config, _ = init("words", "--set", "data.max_seconds=1")
    for seed in range(4):
        data = open_data(changed(config, split_seed=seed, valid_fraction=0.5))
        lengths = data.held_back.batch(np.arange(data.held_back.count)).lengths
        assert lengths.max() <= 50
        assert np.sum(lengths > 25) in (0, 14)


def test_augmentation_repeats_keeps_the_targets_and_is_the_same_on_any_rank(init):
    config, _ = init(folder_of_words("words", 4))
    off = dict.fromkeys(["warp", "pitch", "gain", "noise", "time_shift", "time_mask"], 0)
    plain = open_data(changed(config, **off)).batch(3)
    for key in off:
        data = open_data(changed(config, **off | {key: 0.2}))
        batch = data.batch(3)
        assert everything([batch]) == everything([data.batch(3)]) != everything([plain])
        assert (batch.packing.unsort(batch.targets) == plain.packing.unsort(plain.targets)).all()
    halves = [open_data(config, share=Share(rank, 2)).batch(3).inputs for rank in range(2)]
    assert np.array_equal(
        np.sort(np.vstack(halves), None), np.sort(open_data(config).batch(3).inputs, None)
    )


def test_what_is_read_can_be_copied_and_sent(init):
    config, _ = init(folder_of_words("words", 4))
    read = pickle.loads(pickle.dumps(Dataset.read(config)))
    assert everything([copy.deepcopy(read).prepared(config).batch(1)]) == everything(
        [open_data(config).batch(1)]
    )


def test_the_c_export_takes_samples_and_agrees_with_predict(run, weights):
    samples, _ = soundfile.read(save("clip.wav", word("down", 50)[:1920]))
    assert run("export", weights, "-o", "model.h").status == 0
    header, result = Header(Path("model.h").absolute()), netrunner.load(weights).predict("clip.wav")
    expected = [result[f"P({name})"][0] for name in header.names("output")]
    assert header(samples.reshape(1, -1, 160))[0] == pytest.approx(expected, abs=1e-4)


def test_a_config_without_a_front_end_is_refused(run, init):
    init(folder_of_words("words", 3))
    parts = read_config("model.cfg").to_dict()
    Path("bare.yaml").write_text(json.dumps(parts | {"layers": parts["layers"][1:]}))
    assert "make [mel] the first layer" in run("train", "bare.yaml").stderr


def test_each_alternative_trains_on_the_same_data(init):
    config, _ = init(folder_of_words("words", 3))
    for other in alternatives(config, open_data(config)).values():
        assert other != config
        run = netrunner.train(
            other, overrides={"net.max_batches": 1, "net.refit": 0}, threads=1, plot=False
        )
        assert run.report["scored"]


def test_resuming_changes_nothing_and_notices_a_changed_file(init):
    init(folder_of_words("words", 3))

    def trained(out, updates, resume=False):
        keys = {"net.max_batches": updates, "net.policy": "constant", "net.refit": 0}
        run = netrunner.train(
            "model.cfg", out=out, overrides=keys, resume=resume, threads=1, plot=False
        )
        return netrunner.load(run.final).weights()["1.weights"]

    trained("paused", 3)
    assert np.array_equal(trained("paused", 6, resume=True), trained("straight", 6))
    save("words/up/0.wav", word("up", 77))
    with pytest.raises(NetrunnerError, match="changed"):
        trained("paused", 9, resume=True)


def test_measurements_of_sound_files_that_are_not_at_hand_stay_a_table(init):
    rows = [[f"song{n}.wav", n * 7 % 11 / 3, "ab"[n % 2]] for n in range(40)]
    config, said = init(
        write(Path("songs.csv"), ["name", "tempo", "genre"], rows), "--target", "genre"
    )
    assert config.data.type == "table"
    assert "--audio" in said


@pytest.mark.parametrize("quieter", [0, 0.0001])
def test_a_rooms_noise_beside_a_quieter_stretch_is_no_sound(quieter):
    random = np.random.default_rng(0)
    samples = np.r_[random.normal(0, quieter, 12_000), random.normal(0, 0.002, 40_000)]
    samples[24_000:27_000] += np.sin(np.arange(3000)) * np.hanning(3000) / 2
    (span,) = find_sounds(save("muted.wav", samples), 0.6, False)
    assert (span.start, span.end) == pytest.approx((3, 3.375), abs=0.1)


def test_the_digest_covers_listed_files_and_the_folders_of_classes(init):
    folder, _ = init(folder_of_words("words", 4))
    rows = [[path, path.parent.name] for path in sorted(Path("words").glob("*/*.wav"))]
    listing = write(Path("clips.csv"), ["path", "word"], rows)
    table, _ = init(listing, "--target", "word", output="table.cfg")
    before = data_digests(table)
    assert data_digests(table) == before
    save("words/up/0.wav", word("up", 77))
    assert data_digests(table) != before
    before = data_digests(folder)
    Path("words/up").rename("words/upward")
    assert data_digests(folder) != before


def test_sound_in_another_format_is_not_taken_for_a_table(run, weights):
    Path("voice.mp3").write_bytes(b"ID3\0\xff")
    assert "convert the files" in run("predict", weights, "voice.mp3").stderr


def test_a_class_named_null_is_scored_in_a_validation_folder(init):
    for folder in ("words", "later"):
        Path(folder_of_words(folder, 4), "up").rename(Path(folder, "null"))
    data = open_data(init("words", "--set", "data.valid=later")[0])
    targets = np.concatenate([batch.targets.ravel() for batch in data.validation()])
    assert sorted(targets.tolist()) == [0] * 4 + [1] * 4 + [2] * 4
