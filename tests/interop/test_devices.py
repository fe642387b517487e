"""Models that `init` writes, from raw readings and samples to labels, here and on a Cortex-M."""

import numpy as np
import pytest

import netrunner
from benchmarks import cortex
from netrunner.interop.exporting import export
from netrunner.weights import SavedModel, read_weights
from tests.support.devices import (
    SELF_TEST,
    assert_states_its_needs_and_shows_a_use,
    hearing,
    on_host,
    probabilities,
    pushing,
    readings,
    with_random_weights,
)
from tests.support.exports import STRICT, random_saved, run_c, takes_ids
from tests.support.forecasts import config_for, shop_table
from tests.support.signals import activity_log, recordings
from tests.support.sounds import QUICK, SWEEPS, folder_of_words, save, word

on_qemu = pytest.mark.skipif(
    not cortex.AVAILABLE, reason="needs arm-none-eabi-gcc and qemu-system-arm"
)
BUILDS = [("M4", False), ("M4", True), ("M0+", True)]
SPOKEN = ["up", "down", "flat", "down"]


def trained(folder, data, **keys):
    config = netrunner.init(data, folder / "a.cfg", quiet=True, **keys)
    options = {"overrides": QUICK, "threads": 1, "quiet": True, "plot": False}
    return netrunner.train(config, out=folder / "run", **options).best


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    return trained(folder, folder_of_words(folder / "words"))


@pytest.fixture(scope="module")
def activity(tmp_path_factory):
    keys = {"target": "activity", "id": "subject", "time": "t"}
    return trained(tmp_path_factory.mktemp("activity"), activity_log(4), **keys)


def pcm(samples):
    return np.round(samples * 32767).astype(np.int16)


def clips_and_chances(model, folder):
    clips = [pcm(word(label, 100)) for label in SWEEPS]
    paths = [save(folder / f"{at}.wav", clip) for at, clip in enumerate(clips)]
    return clips, np.concatenate([probabilities(model, model.predict(each)) for each in paths])


def long_recording():
    """It starts muted, and a fan comes on after the second word."""
    random = np.random.default_rng(0)
    parts = [x for at, label in enumerate(SPOKEN) for x in (np.zeros(24_000), word(label, at + 50))]
    sound = np.concatenate([*parts, np.zeros(8000)])
    levels = np.select([np.arange(len(sound)) < end for end in (2000, 60_000)], [0, 2e-4], 2e-3)
    return pcm(sound + random.normal(0, levels))


def test_the_header_finds_the_words_that_predict_does(words, run, tmp_path):
    model, sound = netrunner.load(words), long_recording()
    assert run("export", words, "-o", tmp_path / "model.h").status == 0
    assert_states_its_needs_and_shows_a_use(tmp_path)
    expected = model.predict(save(tmp_path / "long.wav", sound))
    assert list(expected["label"]) == SPOKEN
    for block in (37, len(sound)):
        results = on_host(tmp_path, *hearing([sound], True, block)).reshape(-1, 5)
        times = np.column_stack([expected["start"], expected["end"]])
        np.testing.assert_allclose(results[:, :2] / 8000, times, atol=0.021)
        np.testing.assert_allclose(results[:, 2:], probabilities(model, expected), atol=0.01)
    loudest = np.resize(np.repeat(np.array([0, 32767, -32768, 0, -32768], "i2"), 1111), 30_000)
    assert np.isfinite(on_host(tmp_path, *hearing([loudest], True))).all()


@pytest.mark.parametrize(("window", "steady"), [(256, False), (240, True)])
def test_a_network_that_reads_backward_keeps_its_clip(window, steady, words, tmp_path):
    layers = [{"mel": {"sample_rate": 8000, "hop": 100, "window": window}}]
    layers += [{"gru": {"output": 4, "bidirectional": 1}}, "pool"]
    layers += [{"connected": {"output": "auto", "activation": "linear"}}, "softmax"]
    data = {"type": "audio", "train": str(words.parents[1] / "words"), "max_seconds": 1}
    model = with_random_weights({"net": {}, "data": data | {"target": "label"}, "layers": layers})
    codec = model.codec.updated(steady=steady)
    export(SavedModel(model.network, model.weights(), codec), tmp_path / "model.h")
    clips, expected = clips_and_chances(model, tmp_path)
    results = on_host(tmp_path, *hearing(clips, False)).reshape(expected.shape)
    np.testing.assert_allclose(results, expected, atol=1e-5)
    spans = on_host(tmp_path, *hearing([long_recording()], True)).reshape(-1, 5)[:, :2]
    assert (spans[1:, 0] == spans[:-1, 1]).all() if steady else len(spans) == len(SPOKEN)


@on_qemu
def test_the_counter_gives_a_known_loops_instructions(tmp_path):
    loop = r'__asm__ volatile(".syntax unified\n1: subs %0, #1\nbne 1b" : "+l"(n));'
    program = f"void run(void) {{ int n = 500000; start_counting(); {loop} stop_counting(); }}"
    assert cortex.run_on("M4", tmp_path, program).instructions == pytest.approx(1e6, abs=80)


@on_qemu
@pytest.mark.parametrize(("chip", "int8"), BUILDS)
def test_a_cortex_m_goes_from_readings_to_predicts_labels(chip, int8, activity, tmp_path):
    model, log = netrunner.load(activity), activity_log(1, seed=9, bouts=3)
    log["x"][50:53] = np.nan
    export(read_weights(activity), tmp_path / "model.h", int8=int8)
    expected = probabilities(model, model.predict(log))
    outcome = cortex.run_on(chip, tmp_path, *pushing([readings(log, model.codec.features)]), STRICT)
    results, clear = outcome.numbers.reshape(expected.shape), expected.max(1) > 0.55 * int8
    np.testing.assert_allclose(results, expected, atol=0.03 if int8 else 1e-5)
    assert (results.argmax(1) == expected.argmax(1))[clear].all()
    assert len(set(results.argmax(1))) == 3


@on_qemu
@pytest.mark.parametrize(("chip", "int8"), BUILDS)
def test_a_cortex_m_goes_from_samples_to_predicts_labels(chip, int8, words, tmp_path):
    model = netrunner.load(words)
    export(read_weights(words), tmp_path / "model.h", int8=int8)
    clips, expected = clips_and_chances(model, tmp_path)
    outcome = cortex.run_on(chip, tmp_path, *hearing(clips, False), STRICT)
    results = outcome.numbers.reshape(expected.shape)
    np.testing.assert_allclose(results, expected, atol=0.01 if int8 else 1e-5)
    assert list(results.argmax(1)) == list(expected.argmax(1)) == [0, 1, 2]
    if (chip, int8) == ("M4", True):
        assert outcome.instructions < 1e7 * sum(map(len, clips)) / 8000
        outcome = cortex.run_on(chip, tmp_path, *hearing([long_recording()], True), STRICT)
        assert [
            list(SWEEPS)[at] for at in outcome.numbers.reshape(-1, 5)[:, 2:].argmax(1)
        ] == SPOKEN
        assert (outcome.flash <= 48_000, outcome.ram <= 12_000) == (True, True)


@on_qemu
def test_inits_network_for_recordings_passes_its_self_test_on_a_cortex_m4(tmp_path):
    config = netrunner.init(recordings(30), target="label", id="clip", time="t", quiet=True)
    export(netrunner.build(config)._saved(), tmp_path / "model.h", int8=True, self_test=True)
    program = '#include "model.h"\n'
    program += "void run(void) { static model_test t; report((float)model_self_test(&t)); }"
    assert cortex.run_on("M4", tmp_path, program, flags=STRICT).numbers == [1]


def test_export_gives_its_needs_and_the_score_before_and_after(words, run, tmp_path):
    data, header = words.parents[1] / "words", tmp_path / "model.h"
    done = run("export", words, "-o", header, "--int8", "--data", data, "--self-test")
    assert done.stdout == "accuracy: 100.00% in float32, 100.00% in int8\n"
    assert all(each in done.stderr for each in ("Flash: ", "RAM: ", "multiply-adds"))
    assert run_c(tmp_path, SELF_TEST) == b"1"
    header.write_text(header.read_text().replace(" 0x7", " 0x8"))  # as damaged flash would
    assert run_c(tmp_path, SELF_TEST) == b"0"
    for wrong in (["--data", data], ["--window", 9], ["--explicit-state"]):
        assert run("export", words, "-o", header, *wrong).status == 2
    assert run("export", words, "-o", tmp_path / "a.safetensors", "--int8").status == 2


@pytest.mark.parametrize("seed", [*range(130, 136), 213, None])
def test_any_network_passes_its_self_test(seed, tmp_path):
    if seed:
        saved = random_saved(seed)
    else:
        keys = {"target": "sales,heat", "separate": 1, "known": "none", "static": "shop"}
        saved = with_random_weights(config_for(tmp_path, shop_table(), **keys))._saved()
    raw = bool(seed) and not takes_ids(saved)
    export(saved, tmp_path / "model.h", raw=raw, int8=seed in (132, 133), self_test=True)
    assert run_c(tmp_path, SELF_TEST) == b"1"
