"""Generate a synthetic table whose target is a linear function of the features plus noise."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from tabfit.core.params import Section
from tabfit.ingest.limits import check_shape_limits


class SyntheticDataConfig(Section):
    """The `data.generate` section.

    Features range from `low` to `high`. `noise` is the half-width of the uniform noise.
    """

    rows: int = Field(ge=1)
    weights: dict[str, float] = Field(min_length=1)
    bias: float = 0.0
    low: float = -1.0
    high: float = 1.0
    spacing: Literal["random", "even"] = "random"
    noise: float = Field(0.0, ge=0)
    seed: int = Field(0, ge=0)


def generate_table(config: SyntheticDataConfig, target: str) -> pd.DataFrame:
    """Generate one feature column per weight, and a target column named `target`."""
    check_shape_limits(config.rows, len(config.weights) + 1)
    rng = np.random.default_rng(config.seed)
    sample_feature = np.linspace if config.spacing == "even" else rng.uniform
    table = pd.DataFrame(
        {name: sample_feature(config.low, config.high, config.rows) for name in config.weights}
    )
    noise = rng.uniform(-config.noise, config.noise, config.rows)
    weighted_sum = sum(table[name] * weight for name, weight in config.weights.items())
    table[target] = weighted_sum + config.bias + noise
    return table
