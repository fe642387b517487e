"""The learning rate of each update. As in darknet, the first update is number 1."""

from math import cos, exp, inf, pi
from random import Random

from netrunner.config.net_options import NetOptions


def learning_rate(net: NetOptions, update: int, total: int) -> float:
    """`total` is the number of updates in the whole run."""
    if update < net.burn_in:
        rate = net.learning_rate * (update / net.burn_in) ** net.power
    else:
        try:
            rate = _policy_rate(net, update, total)
        except OverflowError:
            rate = inf
    if net.cooldown:
        rate *= min(1, (total - update + 1) / (net.cooldown * total))
    return rate


def held_rate(net: NetOptions, update: int, total: int) -> float:
    """Past the end of the run, a cosine or a cooldown would turn back."""
    ends = net.policy == "cosine" or net.cooldown
    return learning_rate(net, min(update, total) if ends else update, total)


def _policy_rate(net: NetOptions, update: int, total: int) -> float:
    rate = net.learning_rate
    match net.policy:
        case "constant":
            return rate
        case "cosine":
            return _half_cosine(net, (update - net.burn_in) / max(1, total - net.burn_in))
        case "step":
            return rate * net.scale ** (update // net.step)
        case "steps":
            for step, scale in zip(net.steps, net.scales, strict=False):
                if step > update:
                    break
                rate *= scale
            return rate
        case "exp":
            return rate * net.gamma**update
        case "poly":
            return rate * max(0, 1 - update / total) ** net.power
        case "sigmoid":
            return rate / (1 + exp(min(700, net.gamma * (update - net.step))))
        case "random":
            return rate * Random(net.seed << 64 | update).random() ** net.power
        case "sgdr":
            start, cycle = 0, net.sgdr_cycle or total
            if net.sgdr_mult == 1:
                start = max(0, update - 1) // cycle * cycle
            while start + cycle < update:
                start, cycle = start + cycle, cycle * net.sgdr_mult
            return _half_cosine(net, (update - start) / cycle)


def _half_cosine(net: NetOptions, done: float) -> float:
    lowest = min(net.learning_rate_min, net.learning_rate)
    return lowest + (net.learning_rate - lowest) * (1 + cos(pi * done)) / 2
