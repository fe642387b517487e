"""The front end that suits a model's data."""

from netrunner.data.audio.codec import AudioCodec
from netrunner.data.sequences.codec import SequenceCodec
from netrunner.data.series.codec import SeriesCodec
from netrunner.data.table.codec import TableCodec
from netrunner.interop.c.front_ends.base import FrontEnd
from netrunner.interop.c.front_ends.rows import add_rows
from netrunner.interop.c.front_ends.series import add_series
from netrunner.interop.c.front_ends.sound import add_sound
from netrunner.interop.c.network import NetworkCode
from netrunner.support.errors import NetrunnerError


def front_end_for(network: NetworkCode, window: int | None) -> FrontEnd | None:
    """None if what a device has is what the network takes. It may raise NoFrontEnd."""
    codec, front = network.source.saved.codec, FrontEnd(network)
    if not network.source.scalings or network.source.symbols:
        codec = None
    if window and not (isinstance(codec, SequenceCodec) and not codec.per_step):
        cause = "--window is for a model that gives one result for a recording's rows"
        raise NetrunnerError(cause, "leave it out")
    if isinstance(codec, TableCodec | SequenceCodec):
        add_rows(front, codec, window)
    elif isinstance(codec, SeriesCodec):
        add_series(front, codec)
    elif isinstance(codec, AudioCodec):
        add_sound(front, codec)
    else:
        return None
    return front
