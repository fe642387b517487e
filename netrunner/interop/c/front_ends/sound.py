"""PCM samples, as clips or as an endless stream in which sounds are to be found."""

from math import ceil

from netrunner.data.audio import detection
from netrunner.data.audio.codec import AudioCodec
from netrunner.interop.c.front_ends.base import FrontEnd
from netrunner.interop.c.syntax import literal


def add_sound(front: FrontEnd, codec: AudioCodec) -> None:
    rate = codec.sample_rate
    frame = round(detection.FRAME * rate)
    most = max(int(codec.sound_seconds * rate / frame), ceil(codec.hop / frame), 4)
    margin = max(detection.MARGIN, ceil(codec.hop / frame))  # so that a sound has a whole step
    front.enable(steady=codec.steady)
    front.define("SAMPLE_RATE", rate, "samples a second")
    front.define("WINDOW", most * frame, "samples in the longest sound that model_listen finds")
    longest = max(codec.max_seconds * rate, (most + margin) * frame)
    front.add_sequence(ceil(longest / codec.hop), codec.groups == 1)
    front.steps = ceil(most * frame / codec.hop)
    front.add(
        "sound",
        frame=frame,
        frame_squared=literal(frame * frame, "float"),
        kept_frames=detection.MARGIN + 1,
        margin=margin,
        most_frames=most,
        background_frames=max(2 * most, detection.SHORTEST_BACKGROUND),
        shortest_pause=max(detection.SHORTEST_PAUSE, margin),
        shortest_sound=detection.SHORTEST_SOUND,
        onset=literal(10 ** (detection.ONSET_DB / 10), "float"),
        prominence=literal(10 ** (detection.PEAK_DB / 10), "float"),
    )
    pause = detection.SHORTEST_PAUSE * detection.FRAME
    front.description += [
        f"Samples are 16-bit mono at {rate:,} Hz, in blocks of any size.",
        f"A sound gives a result {pause:g} s after its end, or once it has lasted"
        f" {most * frame / rate:.2f} s.",
        "If you know where a clip starts and ends, call model_feed and model_end instead.",
    ]
    handler = "on_block(const int16_t *samples, size_t count)"
    front.show_use("", handler, "while (model_listen(&stream, &samples, &count))")
