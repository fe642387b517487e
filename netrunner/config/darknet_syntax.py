"""The cfg language as darknet reads it: its keys, and its lax reading of a line."""

import re

_IMAGES_AND_GPUS = """
    adversarial_lr angle aspect attention blur center contrastive cutmix dynamic_minibatch
    ema_alpha equidistant_point exposure flip gaussian_noise hue label_smooth_eps letter_box
    loss_scale max_chart_loss max_crop max_ratio min_crop min_ratio mixup mosaic mosaic_bound
    notruth optimized_memory random resize_step saturation use_cuda_graph workspace_size_limit_mb
    augment_speed contrastive_color contrastive_jit_flip cudnn_half init_sequential_subdivisions
    seq_scales sequential_subdivisions track try_fix_nan unsupervised weights_reject_freq
"""

# Accepted with a note, by section.
IGNORED_KEYS = {
    "net": set(_IMAGES_AND_GPUS.split()),
    "cost": {"ratio", "noobj", "thresh"},
    "route": {"stream", "wait_stream"},
    "dropout": {"dropblock", "dropblock_size_abs", "dropblock_size_rel"},
}
IGNORED_LAYER_KEYS = {"dontloadscales", "dontsave", "numload", "smooth", "truth"}
# AlexeyAB's onlyforward skips a layer's backward pass, which in a chain cuts off those before it.
LAYER_KEY_ALIASES = {"onlyforward": "stopbackward"}

_IMAGE_LAYERS = """
    activation avg avgpool contrastive conv conv_lstm convolutional crnn crop deconv
    deconvolutional detection gaussian_yolo iseg l2norm local local_avgpool logistic lrn max
    maxpool normalization region reorg reorg3d sam scale_channels upsample yolo
"""
MISSING_LAYERS = set(_IMAGE_LAYERS.split())


def _spellings(keys: str) -> dict[str, str]:
    return {key.lower(): key for key in keys.split()}


_NET_KEYS = """
    inputs height width channels batch subdivisions time_steps learning_rate momentum decay
    max_batches policy burn_in power step scale gamma steps scales adam B1 B2 eps
    learning_rate_min sgdr_cycle sgdr_mult
"""
_LAYER_KEYS = {
    "connected": "output activation batch_normalize dontloadscales",
    "rnn": "output activation batch_normalize shortcut hidden logistic",
    "lstm": "output batch_normalize",
    "gru": "output batch_normalize tanh",
    "softmax": "groups temperature noloss",
    "cost": "type scale",
    "dropout": "probability",
    "batchnorm": "",
    "route": "layers groups group_id",
    "shortcut": "from activation alpha beta",
}
# The keys that we share with one fork or another, by section: our spelling to darknet's.
DARKNET_KEYS = {"net": _spellings(_NET_KEYS)} | {
    section: _spellings(f"{keys} learning_rate stopbackward dontload")
    for section, keys in _LAYER_KEYS.items()
}


_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def key_and_value(line: str) -> tuple[str, str]:
    key, _, value = re.sub("[ \t]", "", line).partition("=")
    return key, value


def integer(text: str) -> int:
    match = _INTEGER.match(text)
    return int(match[0]) if match else 0


def number(text: str) -> float:
    match = _FLOAT.match(text)
    return float(match[0]) if match else 0.0
