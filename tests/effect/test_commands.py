"""From two recordings to a model, and sound through it."""

import json
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

import netrunner
from netrunner import NetrunnerError
from netrunner.weights import read_weights
from tests.support.amplifiers import QUICK, RATE, esr, overdrive, recorded, write

SHORT = QUICK | {"net.max_batches": 40}


def test_init_names_the_config_after_the_amplifier(captured, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run("init", captured.dry, "--target", captured.wet)
    assert outcome.stdout == "netrunner train wet.cfg\n"
    assert (
        f"moved {netrunner.load(captured.weights).codec.latency} samples earlier" in outcome.stderr
    )
    assert "no such file" in run("init", captured.dry, "--target", "nowhere.wav").stderr


def test_eval_gives_the_ratio_of_what_predict_writes(captured, run, tmp_path):
    assert run("predict", captured.weights, captured.new, "-o", tmp_path / "out.wav").status == 0
    output, rate = soundfile.read(tmp_path / "out.wav")
    assert (len(output), rate) == (len(captured.samples), RATE)
    kept = 700 - netrunner.load(captured.weights).codec.latency
    dry, wet = captured.samples[kept:], overdrive(captured.samples)[:-kept]
    files = [captured.new, "--target", captured.new_wet, "--plot", tmp_path / "fit.png"]
    report = json.loads(run("eval", captured.weights, *files, "--json").stdout)
    assert report["esr"] == pytest.approx(esr(output[kept:], wet), rel=1e-3)
    assert report["esr"] < 0.01
    assert report["baseline"]["esr"] == pytest.approx(esr(dry * (dry @ wet) / (dry @ dry), wet))
    assert report["beats_baseline"]
    assert (tmp_path / "fit.png").read_bytes()[1:4] == b"PNG"


def test_predict_lines_up_with_a_recording_that_has_only_the_devices_delay(captured, tmp_path):
    dry = soundfile.read(captured.dry)[0]
    keys = QUICK | {"data.train_target": write(tmp_path / "wet.wav", recorded(overdrive(dry), 12))}
    run = netrunner.train(captured.config, out=tmp_path / "run", overrides=keys, quiet=True)
    output = netrunner.load(run.best).predict(captured.samples)
    assert esr(output, recorded(overdrive(captured.samples), 12)[:-12]) < 0.02


def test_a_later_session_scores_the_same_whatever_its_latency(captured, tmp_path, capsys):
    model = netrunner.load(captured.weights)
    late = write(tmp_path / "late.wav", recorded(overdrive(captured.samples), 4321, -1))
    expected = model.evaluate(captured.new, target=captured.new_wet)["esr"]
    assert model.evaluate(captured.new, target=late)["esr"] == pytest.approx(expected, rel=0.01)
    assert "samples earlier and flipped in polarity" in capsys.readouterr().err


def test_scoring_the_training_files_is_called_flattering(captured, capsys):
    model = netrunner.load(captured.weights)
    model.evaluate(captured.dry, target=captured.wet)
    assert "7.2 s scored here trained this model" in capsys.readouterr().err
    (trained,) = model.codec.trained_inputs.values()
    report = model.evaluate(captured.dry, trained, target=captured.wet)
    assert "trained this model" not in capsys.readouterr().err
    assert report["esr"] == pytest.approx(captured.run.report["esr"], rel=1e-3)


def test_silence_gives_silence_from_the_first_sample(captured):
    output = netrunner.load(captured.weights).predict(np.zeros(3 * RATE))
    assert np.abs(output).max() < 3e-3
    assert np.ptp(output) < 1e-5


def test_blocks_of_any_size_give_the_same_sound(captured):
    model = netrunner.load(captured.weights)
    effect, blocks = netrunner.Effect(model), np.split(captured.samples, [0, 1, 65, 5000])
    whole = model.predict(captured.samples)
    np.testing.assert_allclose(np.concatenate(list(map(effect, blocks))), whole, atol=1e-5)
    np.testing.assert_allclose(model.predict(captured.new), whole, atol=1e-5)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_other_rates_and_stereo_come_back_as_they_went_in(captured, run, tmp_path, rate):
    dry = soxr.resample(captured.samples, RATE, rate)[:-7]
    source = write(tmp_path / "in.wav", np.c_[dry, dry / 2], rate, "PCM_24")
    outcome = run("predict", captured.weights, source, "-o", tmp_path / "out.flac")
    assert "resampled from" in outcome.stderr
    output, written_rate = soundfile.read(tmp_path / "out.flac")
    assert (output.shape, written_rate) == ((len(dry), 2), rate)
    model = netrunner.load(captured.weights)
    for channel, level in enumerate([1, 0.5]):
        expected = soxr.resample(model.predict(soxr.resample(dry * level, rate, RATE)), RATE, rate)
        assert esr(output[:-9, channel], expected[: len(dry) - 9]) < 1e-5
    assert esr(model.predict(dry, sample_rate=rate), output[:, 0]) < 1e-6


def test_predict_takes_no_more_memory_for_a_longer_file(captured, tmp_path):
    model, peaks = netrunner.load(captured.weights), []
    for repeats in (4, 4, 40):
        source = write(tmp_path / "in.wav", np.tile(captured.samples, repeats))
        tracemalloc.start()
        model.predict(source, output=tmp_path / "out.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_mistakes_in_predict_and_eval_are_explained(captured, run, tmp_path):
    weights, new, out = captured.weights, captured.new, tmp_path / "out.wav"
    (tmp_path / "bad.wav").write_text("no sound")
    for arguments, message in [
        (["predict", weights, new], "-o OUTPUT.wav"),
        (["predict", weights, new, "-o", tmp_path / "out.mp3"], ".wav or .flac"),
        (["predict", weights, new, "-o", new], "also an input"),
        (["predict", weights, tmp_path / "bad.wav", "-o", out], "not a sound file"),
        (["predict", weights, new, "-o", out, "--knob", "gain=1"], "has no knobs"),
        (["predict", weights, new, "-o", out, "--knob", "gain"], "as in gain=5"),
        (["eval", weights, new], "--target"),
    ]:
        outcome = run(*arguments)
        assert (outcome.status, message in outcome.stderr) == (2, True), outcome.stderr
    assert not out.exists()
    with pytest.raises(NetrunnerError, match="whole numbers"):
        netrunner.load(weights).predict(np.zeros(9, np.int16))


def test_a_table_of_pairs_learns_its_knobs(with_knobs, captured, run, tmp_path):
    model = netrunner.load(with_knobs.weights)
    assert list(map(str, model.codec.knobs)) == ["'level' from 2 to 10"]
    assert model.evaluate(with_knobs.table)["esr"] < 0.02
    unheard = write(tmp_path / "8.wav", 0.8 * overdrive(captured.samples))
    assert model.evaluate(captured.new, target=unheard, knobs={"level": 8})["esr"] < 0.03
    effect = netrunner.Effect(model, {"level": 10})
    loud = effect(captured.samples)
    effect.turn({"level": 6})
    assert esr(effect(captured.samples), 0.6 * loud) < 0.03
    arguments = ["predict", with_knobs.weights, captured.new, "-o", tmp_path / "out.wav"]
    assert "add --knob level=6" in run(*arguments).stderr
    assert "did you mean 'level'" in run(*arguments, "--knob", "levle=3").stderr
    assert "can only guess" in run(*arguments, "--knob", "level=11").stderr


@pytest.mark.parametrize("fixture", ["captured", "with_knobs"])
def test_stopping_and_resuming_changes_nothing(fixture, request, tmp_path):
    config = request.getfixturevalue(fixture).config
    keys = SHORT | {"net.cooldown": 0, "2.pre_emphasis": 0.85}

    def train(name, *weights, updates=40, **more):
        overrides = keys | {"net.max_batches": updates}
        return netrunner.train(
            config, *weights, out=tmp_path / name, overrides=overrides, quiet=True, **more
        )

    straight, paused = train("straight"), train("paused", updates=17)
    resumed = train("paused", paused.checkpoint, resume=True)
    np.testing.assert_equal(*(read_weights(each.final).arrays for each in (straight, resumed)))


def test_a_changed_target_is_noticed_on_resuming(captured, tmp_path):
    other = write(tmp_path / "other.wav", soundfile.read(captured.wet)[0] / 2)
    overrides = QUICK | {"data.train_target": other, "net.max_batches": 1600}
    with pytest.raises(NetrunnerError, match="has changed since"):
        netrunner.train(
            captured.config,
            captured.run.checkpoint,
            resume=True,
            out=tmp_path / "run",
            overrides=overrides,
        )


def test_fine_tuning_keeps_the_rate_and_the_levels(captured, tmp_path):
    files = {"data.train": captured.new, "data.train_target": captured.new_wet}
    tuned = netrunner.train(
        captured.config, captured.weights, out=tmp_path, overrides=SHORT | files, quiet=True
    )
    old, new = (read_weights(each).codec for each in (captured.weights, tuned.best))
    assert (new.input_level, new.target_level) == (old.input_level, old.target_level)
    assert len(new.trained_inputs) == 2


def test_folds_refit_ensembles_compare_and_inspect_work(captured, run, tmp_path):
    keys = SHORT | {"data.folds": 2, "net.refit": 1, "net.ensemble": 2}
    report = netrunner.train(captured.config, out=tmp_path, overrides=keys, quiet=True).report
    assert (report["folds"], report["refitted"]) == (2, True)
    assert report["scored"] == pytest.approx(8 * RATE, rel=0.01)
    assert " esr " in run("compare", tmp_path, captured.run.folder).stdout
    assert "sound at 16,000 Hz" in run("inspect", captured.weights).stdout
    assert run("inspect", captured.config).status == 0


def test_tune_ranks_by_the_ratio(captured, tmp_path):
    keys = SHORT | {"data.valid": captured.new, "data.valid_target": captured.new_wet}
    result = netrunner.tune(captured.config, budget=4, out=tmp_path, overrides=keys, quiet=True)
    assert result.report["metric"] == "esr"
    assert "train_target=" in (tmp_path / "best.cfg").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [("0.bidirectional=1", "needs whole sequences"), ("1.output=2", "one sample at each step")],
)
def test_a_network_that_cannot_process_sound_is_refused(captured, run, tmp_path, change, message):
    assert message in run("train", captured.config, "--set", change, "--out", tmp_path).stderr
