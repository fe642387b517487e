"""Other forecasters of numbers for `tune` to try."""

from netrunner.config import Config
from netrunner.data.series.codec import SeriesCodec
from netrunner.recipes.forecasts import Layers, head_layers, output_layers
from netrunner.recipes.signals import varied


def other_forecasters(config: Config, codec: SeriesCodec) -> dict[str, Config]:
    window, levels = codec.window, config.topology.losses[0].estimates
    output, has_static = output_layers(levels), bool(codec.shape.static)
    wide = [*head_layers(512, has_static, recurrent=False), *output]
    dropout: Layers = [("dropout", {"probability": 0.15})]
    *reading, first, second = head_layers(256, has_static, wide_static=window.differences)
    guarded = [*reading, first, *dropout, second, *dropout, *output]
    others = {
        "wide head": varied(config, wide, longer=2),
        "noise and dropout": varied(config, guarded, longer=1.5, noise=0.15),
    }
    if window.center != "season" and window.look_back > 1:
        others["seasonal centring"] = varied(config, center="season", rescale=1)
    elif codec.ids:
        others["recent windows"] = varied(config, recency=min(2 * window.recency, 100))
    if not codec.statics:
        others["linear"] = varied(config, [("pool", {"type": "last"}), *output])
    return others
