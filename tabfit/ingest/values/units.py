"""Conversion between units with unambiguous factors. Any other unit converts only to itself."""

import re
from typing import NamedTuple

import numpy as np

DIMENSIONLESS = "1"  # the unit of a column such as 950, 1.2k, 3M
CURRENCY_PATTERN = (
    r"(?:us|au?|ca?|r|nz|hk|s)?\$|[€£¥₹₩₽₺₪฿]|rs\.?|kr\.?|zł|kč|руб\.?|元|円"
    r"|usd|eur|gbp|jpy|cny|inr|chf|cad|aud|nzd|sek|nok|dkk|pln|czk|brl|mxn|rub|krw|zar|aed"
)
CURRENCY_ALIASES = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "brl": "r$"}
SI_PREFIXES = {"n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9}


def _add_prefixes(symbol: str, prefixes: str) -> dict[str, float]:
    """Return the factors of `symbol` alone and with each one-character SI prefix in `prefixes`."""
    return {prefix + symbol: SI_PREFIXES[prefix] for prefix in ["", *prefixes]}


# Factors are relative to the first unit of each dimension. Synonyms are separated by spaces.
FACTORS_BY_DIMENSION: dict[str, dict[str, float]] = {
    "count": {DIMENSIONLESS: 1, "k K": 1e3, "M": 1e6},
    "length": _add_prefixes("m", "nμumk")
    | {"cm": 0.01, "meter metre": 1, "kilometer kilometre": 1e3, "in inch inches": 0.0254}
    | {"ft foot feet": 0.3048, "yd yard": 0.9144, "mi mile": 1609.344},
    "area": {"m2 sqm sqmeter": 1, "cm2": 1e-4, "km2": 1e6, "ha hectare": 1e4}
    | {"ft2 sqft": 0.09290304, "sqyd sqyard": 0.83612736, "acre": 4046.8564224},
    "volume": _add_prefixes("l", "μum")
    | {"liter litre": 1, "dl": 0.1, "cl": 0.01, "cc cm3": 1e-3, "m3": 1e3},
    "mass": _add_prefixes("g", "nμumk")
    | {"gram": 1, "kilo kilogram": 1e3, "t tonne": 1e6, "lb": 453.59237, "oz": 28.349523125},
    "time": _add_prefixes("s", "nμum")
    | {"sec second": 1, "min minute": 60, "h hr hour": 3600, "d day": 86_400, "wk week": 604_800},
    "calendar": {"month mo": 1, "year yr": 12},
    "speed": {"km/h kmh kph kmph": 1, "mph": 1.609344, "kn kt knot": 1.852, "m/s": 3.6},
    "mileage": {"km/l kmpl": 1},
    "power": _add_prefixes("W", "mkMG"),
    "horsepower": {"hp bhp": 1},
    "energy": _add_prefixes("J", "kMG") | {"Wh": 3600, "kWh": 3.6e6, "MWh": 3.6e9, "kcal": 4184},
    "voltage": _add_prefixes("V", "μumk"),
    "current": {"mA": 1, "μA uA": 1e-3},
    "charge": _add_prefixes("Ah", "m"),
    "frequency": _add_prefixes("Hz", "kMG"),
    "pressure": _add_prefixes("Pa", "kMG") | {"hPa mbar": 100, "bar": 1e5, "psi": 6894.757293168},
    "amount": _add_prefixes("mol", "nμum"),
    "molarity": {"mM": 1, "μM uM": 1e-3, "nM": 1e-6},
    "fraction": {"ppm": 1, "ppb": 1e-3},
    "data": {"kB": 1, "MB": 1e3, "GB": 1e6, "TB": 1e9},
    "temperature": {"°C degC": 1, "°F degF": 5 / 9},
}


class Unit(NamedTuple):
    """An affine map to the base unit of a dimension: base = (value - offset) * factor."""

    dimension: str
    factor: float
    offset: float = 0.0


UNITS = {
    name: Unit(dimension, factor, 32.0 if "°F" in synonyms else 0.0)
    for dimension, factors in FACTORS_BY_DIMENSION.items()
    for synonyms, factor in factors.items()
    for name in synonyms.split()
}
# Among names that differ only in case, a lowercase one takes precedence, and then the first.
UNITS_BY_LOWERCASE_NAME = {name.lower(): unit for name, unit in reversed(UNITS.items())}
UNITS_BY_LOWERCASE_NAME |= {name: unit for name, unit in UNITS.items() if name.islower()}


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY_PATTERN, unit.lower()) is not None


def is_known_unit(unit: str) -> bool:
    return unit == "%" or is_currency(unit) or _find_unit(unit) is not None


def convert_values(values: np.ndarray, source_unit: str, target_unit: str) -> np.ndarray | None:
    """Convert `values` to `target_unit`. Return None if no unambiguous conversion exists."""
    source = _find_unit(source_unit)
    target = _find_unit(target_unit)
    if source and target and source.dimension == target.dimension:
        if source == target:
            return values
        return (values - source.offset) * source.factor / target.factor + target.offset
    return values if _normalize_unit(source_unit) == _normalize_unit(target_unit) else None


def is_convertible(source_unit: str, target_unit: str) -> bool:
    return convert_values(np.ones(1), source_unit, target_unit) is not None


def _find_unit(name: str) -> Unit | None:
    """Look up a unit, or a ratio of units such as mg/l."""
    name = re.sub(r"[ .^]", "", name)
    unit = (
        UNITS.get(name)
        or UNITS_BY_LOWERCASE_NAME.get(name.lower())
        or UNITS_BY_LOWERCASE_NAME.get(_normalize_unit(name))
    )
    if unit:
        return unit
    numerator_name, _, denominator_name = name.partition("/")
    numerator = _find_unit(numerator_name) if denominator_name else None
    denominator = _find_unit(denominator_name) if numerator else None
    if not numerator or not denominator:
        return None
    dimension = f"{numerator.dimension}/{denominator.dimension}"
    return Unit(dimension, numerator.factor / denominator.factor)


def _normalize_unit(name: str) -> str:
    """Convert to lowercase, remove spaces, dots, carets and a plural s, and resolve aliases."""
    key = re.sub(r"[ .^]|(?<=[a-z]{2})s\.?$", "", name.lower())
    return CURRENCY_ALIASES.get(key, key)
