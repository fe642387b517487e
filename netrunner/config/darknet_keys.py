"""Names that darknet knows and netrunner has no use for."""

_IMAGES_AND_GPUS = """
    adversarial_lr angle aspect attention blur center contrastive cutmix dynamic_minibatch
    ema_alpha equidistant_point exposure flip gaussian_noise hue label_smooth_eps letter_box
    loss_scale max_chart_loss max_crop max_ratio min_crop min_ratio mixup mosaic mosaic_bound
    notruth optimized_memory random resize_step saturation use_cuda_graph workspace_size_limit_mb
"""

# Accepted with a note, by section.
IGNORED_KEYS = {
    "net": set(_IMAGES_AND_GPUS.split()),
    "cost": {"ratio", "noobj", "thresh"},
    "dropout": {"dropblock", "dropblock_size_abs", "dropblock_size_rel"},
}
IGNORED_LAYER_KEYS = {"dontloadscales", "smooth", "truth"}

_IMAGE_LAYERS = """
    activation avg avgpool contrastive conv conv_lstm convolutional crnn crop deconv
    deconvolutional detection gaussian_yolo iseg l2norm local local_avgpool logistic lrn max
    maxpool normalization region reorg reorg3d route sam scale_channels shortcut upsample yolo
"""
MISSING_LAYERS = set(_IMAGE_LAYERS.split())
