"""Pairs of files as people really record them."""

import numpy as np
import pytest
import soundfile
import soxr

import netrunner
from netrunner.config.data_options import DataOptions
from netrunner.data import open_data
from netrunner.data.effect.latency import measure_response
from netrunner.data.effect.pairs import decide_columns
from netrunner.data.effect.takes import HEADROOM, OWN_DELAY
from netrunner.support.errors import ConfigError, DataError
from tests.support.amplifiers import AMPLIFIERS, RATE, esr, overdrive, plucks, recorded, write

DRY = plucks(5)
WET = overdrive(DRY)


def latency_of(dry, wet):
    return measure_response(np.float32(dry), np.float32(wet)).latency


@pytest.fixture(scope="module")
def playing():
    return plucks(8, seed=1, rate=48_000)


@pytest.mark.parametrize("name", AMPLIFIERS)
def test_latency_is_measured_to_the_sample_and_never_cuts_the_response(name, playing):
    wet = AMPLIFIERS[name](playing)
    undelayed = latency_of(playing, wet)
    assert -2 <= undelayed <= 0
    for delay in (1, 4999, 30_000, -777):
        assert latency_of(playing, recorded(wet, delay, -1)) == delay + undelayed
    assert -4 <= latency_of(playing, recorded(wet, 5000, -1, 1e-3)) - 5000 <= HEADROOM / 2


@pytest.mark.parametrize("name", [*AMPLIFIERS, "deluxe", "jcm"])
def test_latency_is_measured_on_a_real_guitar(name, shared):
    folder = shared / "datasets/audio/amp"
    dry = soundfile.read(folder / "valid-input.flac")[0]
    simulated = name in AMPLIFIERS
    wet = AMPLIFIERS[name](dry) if simulated else soundfile.read(folder / f"valid-{name}.flac")[0]
    start = 0 if simulated else 19  # the captures are late themselves
    assert abs(latency_of(dry, recorded(wet, 2500, -1, 1e-3)) - 2500 - start) <= 3


def test_a_converters_filter_does_not_ring_the_latency_early(playing):
    wet = soxr.resample(soxr.resample(overdrive(playing), 48_000, 44_100), 44_100, 48_000)
    assert latency_of(playing, recorded(wet, 150)) == 150


def test_crosstalk_from_the_input_is_not_taken_for_the_amplifier(playing):
    wet = recorded(AMPLIFIERS["stack"](playing), 400)[: len(playing)] + 1e-3 * playing
    assert abs(latency_of(playing, wet) - 400) <= 3


@pytest.fixture
def opened(tmp_path):
    def open_pair(dry=DRY, wet=WET, rates=(RATE, RATE), subtype="FLOAT", **keys):
        files = [
            write(tmp_path / name, samples, rate, subtype)
            for name, samples, rate in zip(["dry.wav", "wet.wav"], [dry, wet], rates, strict=True)
        ]
        overrides = {f"data.{key}": value for key, value in keys.items()}
        return open_data(netrunner.init(files[0], target=files[1], overrides=overrides, quiet=True))

    return open_pair


def mismatch(data):
    """Of the held-back pair, once the latency that was left in is taken out too."""
    take = data.held_back.takes[-1]
    ideal = overdrive(take.dry)[100:-100]
    return min(esr(take.wet[100 + lag :][: len(ideal)], ideal) for lag in range(3 * HEADROOM))


def said(data):
    return "\n".join(data.notes)


@pytest.mark.parametrize(("delay", "removed"), [(0, 0), (OWN_DELAY, 0), (60, 60 - HEADROOM)])
def test_a_devices_own_delay_is_kept_and_an_interfaces_is_removed(opened, delay, removed):
    assert opened(wet=recorded(WET, delay)).codec.latency == removed


def test_swapped_files_are_suspected(opened):
    assert "aren't swapped" in said(opened(recorded(WET, 300), DRY))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE"])
def test_any_depth_is_read(opened, subtype):
    assert mismatch(opened(wet=recorded(WET, 300), subtype=subtype)) < 0.02


def test_a_given_latency_is_removed_as_it_is(opened):
    take = opened(wet=recorded(WET, 300), latency=300).held_back.takes[0]
    assert esr(take.wet[100:], overdrive(take.dry)[100:]) < 1e-9


@pytest.mark.parametrize("wet", [WET[: 3 * RATE], np.r_[np.zeros(RATE), WET, np.zeros(RATE)]])
def test_unequal_lengths_are_cut_to_what_both_hold(opened, wet):
    data = opened(wet=wet)
    assert mismatch(data) < 1e-6
    assert "only what both hold is used" in said(data)


def test_long_silences_neither_train_nor_validate(opened):
    gap = np.zeros(20 * RATE)
    dry = np.r_[gap, DRY, gap, plucks(5, 1), gap]
    data = opened(dry, recorded(overdrive(dry), 50, noise=1e-4))
    assert 9 < data.calls_per_epoch * 16 * 512 / RATE < 12
    assert data.held_back.takes[0].dry.std() > 0.01
    assert "s of silence left out" in said(data)


def test_a_stretch_in_which_the_target_was_muted_is_left_out(opened):
    wet = WET.copy()
    wet[2 * RATE : 3 * RATE] = 0
    data = opened(wet=wet, valid_fraction=0)
    assert "it is silent for 0.9 s while the input plays" in said(data)
    for batch in map(data.batch, range(40)):
        assert not ((batch.targets == 0) & (np.abs(batch.inputs) > 0.5)).any()


@pytest.mark.parametrize("channels", [(1, 1), (0, 1), (1, -1), (1, 0.3)])
def test_stereo_channels_are_never_mixed(opened, channels):
    assert mismatch(opened(np.c_[DRY, 0 * DRY], np.outer(WET, channels))) < 1e-6


def test_a_file_with_the_input_beside_the_amplifier_needs_its_channel_named(opened):
    both = np.c_[DRY, WET]
    with pytest.raises(DataError, match=r"(?s)copy of the input.*target_channel"):
        opened(both, both)
    assert mismatch(opened(both, both, target_channel=2)) < 1e-6
    with pytest.raises(DataError, match="it has 2 channels"):
        opened(both, both, target_channel=3)


def test_unequal_rates_are_named_and_resampled(opened):
    data = opened(wet=soxr.resample(WET, RATE, 22_050), rates=(RATE, 22_050))
    assert "wet.wav: its sample rate is 22,050 Hz; resampled to 16,000 Hz" in said(data)
    assert data.codec.sample_rate == RATE
    assert mismatch(data) < 1e-3


def test_high_rates_train_at_48_khz_unless_told_otherwise(opened):
    assert opened(rates=(96_000, 96_000)).codec.sample_rate == 48_000
    assert opened(rates=(96_000, 96_000), sample_rate=96_000).codec.sample_rate == 96_000


def test_clipping_is_named_but_a_pedals_own_is_not(opened):
    assert "wet.wav: it is clipped in" in said(opened(wet=(4 * WET).clip(-1, 1), subtype="PCM_16"))
    assert "clipped" not in said(opened(wet=WET.clip(-0.2, 0.2)))
    assert "clipped" not in said(opened(wet=4 * WET))


@pytest.mark.parametrize(
    ("wet", "message"),
    [
        (overdrive(plucks(5, 9)), "don't belong together"),
        (np.random.default_rng(3).normal(0, 0.1, len(DRY)), "don't belong together"),
        (0 * WET, "silent"),
        (WET[:0], "silent"),
        (WET[2000:2100], "don't belong together"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(opened, wet, message):
    with pytest.raises(DataError, match=message):
        opened(wet=wet)


def test_a_target_that_slips_is_refused():
    dry = plucks(15)
    wet = overdrive(dry)
    with pytest.raises(DataError, match="slips by -64 samples"):
        latency_of(dry, np.delete(wet, slice(120_000, 120_064)))
    with pytest.raises(DataError, match=r"slips by \+"):
        latency_of(dry, soxr.resample(wet, RATE, RATE + 2))


def test_a_validation_pair_is_lined_up_with_the_training_pair(opened, tmp_path):
    dry = plucks(4, 2)
    valid = (
        write(tmp_path / "v.wav", dry),
        write(tmp_path / "w.wav", recorded(overdrive(dry), 41, -1)),
    )
    data = opened(wet=recorded(WET, 500), valid=valid[0], valid_target=valid[1])
    assert data.held_back.takes[0].latency - 41 == data.codec.latency - 500
    assert mismatch(data) < 1e-6
    with pytest.raises(DataError, match="this sound has no target"):
        opened(valid=valid[0])


@pytest.mark.parametrize("name", ["deluxe", "jcm", "fuzz", "stack"])
def test_other_playing_through_one_amplifier_gets_the_same_latency(name, shared, opened, tmp_path):
    def pair(part):
        def read(what):
            return soundfile.read(shared / f"datasets/audio/amp/{part}-{what}.flac", 1 << 21)[0]

        return read("input"), AMPLIFIERS[name](read("input")) if name in AMPLIFIERS else read(name)

    dry, wet = pair("valid")
    files = {"valid": dry, "valid_target": recorded(wet, 100)}
    files = {key: write(tmp_path / f"{key}.wav", each, 48_000) for key, each in files.items()}
    data = opened(*pair("train"), rates=(48_000, 48_000), **files)
    assert data.held_back.takes[0].latency == data.codec.latency + 100


def knobs_in(**columns):
    rows = len(next(iter(columns.values())))
    table = {"input": ["dry.wav"] * rows, "amp": [f"{row}.wav" for row in range(rows)]} | columns
    return decide_columns(table, DataOptions(type="audio", target_audio="amp"))[0].knobs


def test_a_knob_that_is_first_turned_late_in_the_table_is_found():
    assert knobs_in(gain=[2] * 25 + [8] * 25, tone=[*range(25)] * 2) == ("gain", "tone")


def test_a_takes_number_is_no_knob_but_a_knob_may_count_up():
    assert knobs_in(take=[1, 2, 3], gain=[2, 5, 8]) == ("gain",)
    assert knobs_in(gain=[1, 2, 3], name=["soft", "crunch", "lead"]) == ("gain",)


def test_a_switch_that_is_written_in_words_is_asked_about():
    with pytest.raises(DataError, match=r"(?s)differ only in 'channel'.*static=gain"):
        knobs_in(gain=[2, 8, 2, 8], channel=["clean", "clean", "lead", "lead"])


def test_keys_for_clips_and_for_pairs_are_not_mixed(opened):
    with pytest.raises(ConfigError, match="no use for 'pitch'"):
        opened(pitch=0.1)
    data = {"type": "audio", "train": "clips", "latency": 3}
    with pytest.raises(ConfigError, match="'latency' is for sound whose target is sound"):
        netrunner.build({"net": {}, "data": data, "layers": ["softmax"]})


def test_too_short_a_recording_is_refused(opened):
    with pytest.raises(ConfigError, match="too few for warm_up=1024"):
        opened(DRY[:2500], WET[:2500], latency=0)
