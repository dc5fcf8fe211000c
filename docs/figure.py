"""Draws the README's figure: `make docs`."""

from pathlib import Path

import matplotlib.pyplot as plt

import verification

PANELS = [
    ("double-well", "prop1.hellinger", "Proposition 1 on a double well", "squared Hellinger distance"),
    ("iris", "prop3.kl", "Proposition 3 on iris petals, Cauchy loss", "KL divergence from the prior"),
]

plt.rcParams |= {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
figure, axes = plt.subplots(1, len(PANELS), figsize=(8.4, 3.2), layout="constrained")
for ax, (scenario, claim, title, label) in zip(axes, PANELS, strict=True):
    (check,) = verification.verify(verification.load(scenario), [claim], cross_check=True).checks
    check.plot(ax=ax).set(title=title, ylabel=label)
figure.savefig(Path(__file__).with_name("bounds.png"), dpi=160)
