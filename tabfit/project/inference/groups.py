"""Evidence that the levels of a column are groups, such as subjects or sites, or are codes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from tabfit.core.schema import Column
from tabfit.project.inference.column_names import (
    has_time_word,
    is_cluster_name,
    is_ordinary_category_name,
    is_quantity_name,
    is_visit_name,
)
from tabfit.project.inference.quick_model import compute_validation_gap

MIN_SCORE = 2  # for a group split: one strong indication, or two weak ones
MIN_LEVEL_COUNT = 5
MIN_ROW_COUNT = 20
MIN_MEAN_GROUP_SIZE = 1.5
MAX_ROW_COUNT = 20_000
MAX_CANDIDATE_COUNT = 20
MAX_COMPARED_COLUMN_COUNT = 60
MAX_QUICK_MODEL_COUNT = 3
MIN_CONTIGUITY = 0.9
MIN_CONSTANT_FRACTION = 0.98
MAX_REQUIRED_DISTINCT_COUNT = 10  # of a group-level measurement
MIN_EXPECTED_REPEAT_COUNT = 15  # of (level, visit) pairs, so that their absence is evidence
MAX_REPEAT_RATIO = 0.03  # observed over expected
MIN_VALIDATION_GAP = 1.15
NUMBERED_LABEL_PATTERN = r"^(\D*)\d+$"
# Integer codes
MIN_CODE_DENSITY = 0.7  # the fraction of the integers in their range that occur
MIN_CODE_COUNT = 8  # to recognize codes from the target alone
MIN_ROUGHNESS = 0.8  # von Neumann ratio: about 2 for unordered values, near 0 for a smooth curve
MIN_EFFECT_F_STATISTIC = 5


@dataclass
class GroupEvidence:
    """The indications for one column. `score` is their total weight."""

    name: str
    level_count: int
    score: int = 0
    reasons: list[str] = field(default_factory=list)
    is_code: bool = False  # whether the values are integers without a meaningful order

    def add_reason(self, weight: int, reason: str) -> None:
        self.score += weight
        self.reasons.append(reason)


class _Levels:
    """The distinct values of a column, and the statistics of their arrangement."""

    def __init__(self, values: pd.Series) -> None:
        self.values = values
        self.is_numeric = values.dtype.kind == "f"
        self.codes, self.labels = pd.factorize(values, sort=True, use_na_sentinel=False)
        self.sizes = np.bincount(self.codes)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def is_contiguous(self) -> bool:
        """Whether the number of runs is near its minimum, and far from that of shuffled rows."""
        run_count = 1 + np.count_nonzero(np.diff(self.codes))
        shuffled_run_count = len(self.codes) - self.sizes @ (self.sizes - 1) / len(self.codes)
        is_near_minimum = run_count - len(self) <= (1 - MIN_CONTIGUITY) * (
            shuffled_run_count - len(self)
        )
        return bool(is_near_minimum and run_count <= 2 * len(self))

    @cached_property
    def row_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The indices of random pairs of rows with the same level."""
        order = np.lexsort((np.random.default_rng(0).random(len(self.codes)), self.codes))
        is_same_level = np.diff(self.codes[order]) == 0
        return order[:-1][is_same_level], order[1:][is_same_level]

    @property
    def is_ascending(self) -> bool:
        """Whether the levels are contiguous, and nearly always follow each other in order."""
        descent_count = int(np.count_nonzero(np.diff(self.codes) < 0))
        return self.is_contiguous and descent_count <= (1 - MIN_CONTIGUITY) * len(self)

    @property
    def is_dense(self) -> bool:
        """Whether the numbers fill most of their range."""
        return len(self) >= MIN_CODE_DENSITY * (self.values.max() - self.values.min() + 1)

    def compute_means(self, y: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, y) / self.sizes

    def is_smooth(self, y: np.ndarray) -> bool:
        """Return whether adjacent numbers have similar means of `y`, as those of a quantity do."""
        means = self.compute_means(y)
        return bool(np.mean(np.diff(means) ** 2) < MIN_ROUGHNESS * means.var())

    def has_unordered_effect(self, y: np.ndarray) -> bool:
        """Return whether the means of `y` at adjacent numbers differ far more than by chance."""
        means = self.compute_means(y)
        chance = np.var(y - means[self.codes]) * (1 / self.sizes[1:] + 1 / self.sizes[:-1])
        squared_steps = np.diff(means) ** 2
        is_large = np.median(squared_steps - MIN_EFFECT_F_STATISTIC * chance) > 0
        return bool(is_large and squared_steps.mean() > 1.5 * MIN_ROUGHNESS * means.var())


def collect_group_evidence(
    rows: pd.DataFrame,
    columns: list[Column],
    target: str,
    candidate_names: list[str],
    repeated_ids: list[str],
) -> list[GroupEvidence]:
    """Weigh the evidence for each of `candidate_names` that could be a group, strongest first.

    `columns` are those that a model would get. `repeated_ids` are known to identify an entity.
    """
    rows = rows[rows[target].notna()].iloc[:MAX_ROW_COUNT]
    if len(rows) < MIN_ROW_COUNT:
        return [GroupEvidence(name, 0, MIN_SCORE, ["it is an id"], True) for name in repeated_ids]
    y = rows[target].rank(pct=True).to_numpy()
    candidates = {
        name: levels
        for name in candidate_names
        if name in repeated_ids or _may_be_label(name, rows[name])
        for levels in [_Levels(rows[name])]
        if name in repeated_ids or MIN_LEVEL_COUNT <= len(levels) <= len(rows) / MIN_MEAN_GROUP_SIZE
    }
    names = sorted(
        candidates,
        key=lambda name: (
            not (name in repeated_ids or is_cluster_name(name)),
            not candidates[name].is_contiguous,
        ),
    )
    others = {
        column.name: _Levels(rows[column.name])
        for column in columns[:MAX_COMPARED_COLUMN_COUNT]
        if column.value_type != "text"
    }
    results = [
        evidence
        for name in names[:MAX_CANDIDATE_COUNT]
        if (evidence := _weigh_structure(name, candidates[name], others, y, name in repeated_ids))
    ]
    results.sort(key=_get_sort_key)
    feature_names = [column.name for column in columns]
    for evidence in results[:MAX_QUICK_MODEL_COUNT]:
        if evidence.score >= max(results[0].score - 1, MIN_SCORE - 1) and evidence.level_count > 2:
            features = rows[list(dict.fromkeys([evidence.name, *feature_names]))]
            gap = compute_validation_gap(features, y, evidence.name)
            if gap >= MIN_VALIDATION_GAP:
                evidence.add_reason(
                    1, f"a quick model's error is {gap:.1f} times as large on new ones"
                )
    return sorted(results, key=_get_sort_key)


def _get_sort_key(evidence: GroupEvidence) -> tuple[int, int]:
    return -evidence.score, -evidence.level_count


def _may_be_label(name: str, values: pd.Series) -> bool:
    """Return whether `values` are strings, or integers whose name suggests no quantity."""
    if has_time_word(name) and not is_cluster_name(name):
        return False
    if values.dtype.kind != "f":
        return values.dtype.kind != "M"
    return not is_quantity_name(name) and not (values.dropna().to_numpy() % 1).any()


def _weigh_structure(
    name: str, levels: _Levels, others: dict[str, _Levels], y: np.ndarray, is_id: bool
) -> GroupEvidence | None:
    """Weigh everything but the quick model. Return None for a numeric quantity."""
    evidence = GroupEvidence(name, len(levels))
    others = {other: values for other, values in others.items() if other != name}
    has_cluster_name = is_cluster_name(name)
    visit_column = _find_visit_column(levels, others)
    has_named_visits = bool(visit_column and is_visit_name(visit_column))
    constant_names = [other for other in others if _is_group_level(others[other], levels)]

    if levels.is_numeric and not is_id:
        is_numbered = levels.is_ascending or levels.is_dense
        is_entity = has_named_visits or (is_numbered and has_cluster_name and levels.is_contiguous)
        if not (is_entity or ((is_numbered or has_cluster_name) and not levels.is_smooth(y))):
            return None
    if is_id:
        evidence.add_reason(MIN_SCORE, "it is an id that repeats")
    elif has_cluster_name:
        evidence.add_reason(1, "its name suggests groups")
    elif is_ordinary_category_name(name):
        evidence.score -= 1
    elif not levels.is_numeric and _are_numbered_labels(levels):
        evidence.add_reason(1, "its labels are numbered")
    if levels.is_contiguous:
        evidence.add_reason(1, "the rows of each are adjacent")
    if constant_names:
        evidence.add_reason(1, f"{constant_names[0]!r} is constant within each")
    if visit_column:
        weight = MIN_SCORE if has_named_visits else 1
        evidence.add_reason(weight, f"each has one row per {visit_column!r}")
    evidence.is_code = levels.is_numeric and (
        is_id
        or has_cluster_name
        or evidence.score >= MIN_SCORE
        or (len(levels) >= MIN_CODE_COUNT and levels.has_unordered_effect(y))
    )
    return evidence


def _are_numbered_labels(levels: _Levels) -> bool:
    """Match labels such as S01, S02 and S03, which differ only in a number."""
    prefixes = pd.Series(levels.labels).dropna().str.extract(NUMBERED_LABEL_PATTERN)[0]
    return bool(prefixes.notna().all() and prefixes.nunique() == 1 and prefixes.iloc[0])


def _is_group_level(measurement: _Levels, levels: _Levels) -> bool:
    """Return whether `measurement` is a number that varies between levels, and not within them."""
    if not measurement.is_numeric:
        return False  # a category that is nested in another is ordinary, like a model in a brand
    if len(measurement) < min(len(levels) / 2, MAX_REQUIRED_DISTINCT_COUNT):
        return False
    first, second = (measurement.values.to_numpy()[indices] for indices in levels.row_pairs)
    is_present = ~np.isnan(first + second)
    is_varied = measurement.sizes.max() < len(measurement.codes) / 2
    if not (is_varied and is_present.any()):
        return False
    if (first == second)[is_present].mean() < MIN_CONSTANT_FRACTION:
        return False
    # The square or the logarithm of a quantity is also constant within its levels.
    return not (levels.is_numeric and levels.is_smooth(measurement.codes))


def _find_visit_column(levels: _Levels, others: dict[str, _Levels]) -> str | None:
    """Return a column whose values recur across levels but not within one, a time if possible."""
    pair_count = int(levels.sizes @ (levels.sizes - 1)) // 2
    row_count = len(levels.codes)
    for name in sorted(others, key=lambda name: not is_visit_name(name)):
        visits = others[name]
        if visits.values.dtype.kind not in "fM" and not is_visit_name(name):
            continue
        chance = float(visits.sizes @ (visits.sizes - 1)) / (row_count * (row_count - 1))
        expected_count = min(pair_count * chance, row_count / 2)
        if expected_count >= max(MIN_EXPECTED_REPEAT_COUNT, row_count / 10):
            repeat_count = row_count - len(pd.unique(levels.codes * len(visits) + visits.codes))
            if repeat_count <= MAX_REPEAT_RATIO * expected_count:
                return name
    return None
