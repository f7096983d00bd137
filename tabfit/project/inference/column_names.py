"""Hints from a column's name that it is an id, an index, a group or a time."""

from tabfit.ingest.values.column_names import tokenize_name

ID_WORDS = {"id", "uuid", "guid", "serial", "identifier", "pid", "uid"}
ID_SUFFIXES = {"key", "no", "nr", "num", "number", "#", "ref"}  # `Order No`, not `No. of rooms`
INDEX_WORDS = {"index", "idx", "row", "rownum", "rowid", "line", "unnamed"}
NUMBERING_WORDS = {"no", "nr", "number", "#"}
# fmt: off
SUBJECT_WORDS = {
    "patient", "subject", "subj", "participant", "person", "respondent", "individual", "customer",
    "client", "user", "student", "pupil", "child", "employee", "household", "animal", "mouse",
    "rat", "cow", "pig", "chick", "dog", "donor", "speaker", "player", "driver", "account",
    "member",
}
CLUSTER_WORDS = {
    "site", "study", "trial", "school", "classroom", "hospital", "clinic", "center", "centre",
    "lab", "laboratory", "batch", "lot", "plot", "block", "cluster", "family", "litter", "herd",
    "farm", "village", "station", "store", "shop", "firm", "team", "cohort", "device", "sensor",
    "meter", "machine", "experiment", "specimen", "rater",
}
ORDINARY_CATEGORY_WORDS = {
    "neighborhood", "neighbourhood", "brand", "make", "manufacturer", "category", "type", "kind",
    "color", "colour", "genre", "city", "region", "district", "borough", "zip", "zipcode",
    "postcode", "department", "industry", "occupation",
}
VISIT_WORDS = {"visit", "wave", "occasion", "session", "days", "weeks", "months", "hours"}
DATE_PART_WORDS = {
    "year": {"year", "yr", "yyyy", "jahr", "año", "ano", "anno", "année", "annee"},
    "month": {"month", "mo", "mon", "mm", "monat", "mes", "mês", "mese", "mois"},
    "day": {"day", "dy", "dd", "tag", "día", "dia", "giorno", "jour"},
    "hour": {"hour", "hr", "hh", "stunde", "hora", "ora", "heure"},
}
TIME_WORDS = {
    "time", "t", "timestamp", "timestep", "step", "tick", "second", "minute", "hour", "day",
    "week", "month", "quarter", "year", "period", "date", "epoch", "cycle",
}
QUANTITY_WORDS = {
    "x", "age", "dose", "size", "count", "level", "depth", "distance", "length", "quantity",
    "years", "months", "weeks", "days", "hours", "of",
}
# fmt: on
ENTITY_WORDS = SUBJECT_WORDS | {"sample", "order", "store"}
TIME_QUALIFIERS = {"s", "ms", "sec", "min", "h", "index"}
IRREGULAR_PLURALS = {"child": "children", "mouse": "mice", "person": "people", "batch": "batches"}
BIRTH_WORDS = {"birth", "born", "dob", "birthday", "birthdate"}


def is_id_name(name: str, strict: bool = False) -> bool:
    """Match names such as `store_id` and `orderid`, and unless `strict`, `Order No` and `row`."""
    words = tokenize_name(name) or [""]
    last_word = words[-1]
    is_compound_id = last_word.endswith("id") and last_word.removesuffix("id") in ENTITY_WORDS
    if is_compound_id or ID_WORDS & {words[0], last_word}:
        return True
    return not strict and (last_word in ID_SUFFIXES or set(words) <= INDEX_WORDS)


def is_subject_name(name: str) -> bool:
    """Match `patient`, `patientid` and `Patient No`, but not `patient age`."""
    words = set(tokenize_name(name))
    if len(words) == 1 and next(iter(words)).removesuffix("id") in SUBJECT_WORDS:
        return True
    other_words = words - SUBJECT_WORDS - ID_WORDS - ID_SUFFIXES - {"name", "code"}
    return bool(words & SUBJECT_WORDS) and not other_words


def is_index_name(name: str) -> bool:
    """Match names such as `index`, `row no` and `#`."""
    return set(tokenize_name(name)) <= INDEX_WORDS | NUMBERING_WORDS


def is_time_name(name: str) -> bool:
    """Match names such as `year`, `week no` and `time (s)`."""
    words = set(tokenize_name(name)) - ID_SUFFIXES - TIME_QUALIFIERS
    return bool(words) and words <= TIME_WORDS


def is_quantity_name(name: str) -> bool:
    return not QUANTITY_WORDS.isdisjoint(tokenize_name(name))


def is_birth_date_name(name: str) -> bool:
    return not BIRTH_WORDS.isdisjoint(tokenize_name(name))


def is_cluster_name(name: str) -> bool:
    """Match names such as `site`, `school_id` and `Pig`, but not `school size`."""
    return _find_group_word(name) is not None


def is_ordinary_category_name(name: str) -> bool:
    return not ORDINARY_CATEGORY_WORDS.isdisjoint(tokenize_name(name))


def has_time_word(name: str) -> bool:
    """Match names such as `model year` and `visit`."""
    return bool(get_date_part(name)) or not (TIME_WORDS | VISIT_WORDS).isdisjoint(
        tokenize_name(name)
    )


def is_visit_name(name: str) -> bool:
    """Match the names of what orders a subject's measurements: a time, a visit or an age."""
    return has_time_word(name) or "age" in tokenize_name(name)


def get_date_part(name: str) -> str | None:
    """Return "year", "month", "day" or "hour" if `name` is a word for it."""
    word = " ".join(tokenize_name(name))
    return next((part for part, words in DATE_PART_WORDS.items() if word in words), None)


def describe_groups(name: str) -> str:
    """Return a plural for the levels of the column `name`, such as "studies"."""
    word = _find_group_word(name)
    if not word or word == "subj":
        return f"values of {name!r}"
    return IRREGULAR_PLURALS.get(word) or (f"{word[:-1]}ies" if word[-1] == "y" else f"{word}s")


def _find_group_word(name: str) -> str | None:
    words = [
        word
        for word in tokenize_name(name)
        if word not in {*ID_WORDS, *ID_SUFFIXES, "name", "code"}
    ]
    stems = [word if word in SUBJECT_WORDS else word.removesuffix("id") for word in words]
    is_group = bool(stems) and set(stems) <= SUBJECT_WORDS | CLUSTER_WORDS
    return stems[-1] if is_group else None
