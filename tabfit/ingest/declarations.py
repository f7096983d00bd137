"""Resolve what params.yaml and the file's header declare about each column."""

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.schema import Column, Role, ValueType, find_column, normalize_name
from tabfit.ingest.params import DataParams
from tabfit.ingest.raw_table import RawTable

# A later key takes precedence, so that `-S data.categorical=[...]` needs no second edit.
VALUE_TYPES_BY_KEY: dict[str, ValueType] = {
    "series": "category",
    "numeric": "number",
    "dates": "date",
    "text": "text",
    "categorical": "category",
    "labels": "category",
}


class ColumnDeclarations:
    """The `data:` section, with its column names resolved against a table.

    `value_types` and `roles` have entries only for the columns that need no inference of them.
    """

    def __init__(self, raw_table: RawTable, params: DataParams) -> None:
        self._raw_table = raw_table
        self._params = params
        self._name_lookup = raw_table.build_name_lookup()
        self.value_types = {
            name: value_type
            for key, value_type in VALUE_TYPES_BY_KEY.items()
            for name in self._resolve_list(key)
        }
        self.roles = self._resolve_roles()
        self.value_types |= {
            name: "number" for name, role in self.roles.items() if role != "ignored"
        }

    def resolve_name(self, name: str, key: str) -> str:
        """Return the table's name for a column that `data.<key>` refers to as `name`."""
        table_name = self._name_lookup.get(normalize_name(name))
        return table_name or find_column(name, self._raw_table.column_names, f"data.{key}")

    def resolve_identity(self) -> list[str]:
        """Return the table's names for the columns in `data.identity`, without duplicates."""
        unknown_names = [
            name for name in self._params.identity if normalize_name(name) not in self._name_lookup
        ]
        if unknown_names:
            raise TabfitError(
                f"data.identity names {format_names(unknown_names)}, which the table lacks. "
                "Restore the column under that name, or remove it from the list: every row then "
                "counts as changed, and without data.id, rows move between the splits and folds"
            )
        return list(dict.fromkeys(self._resolve_list("identity")))

    def resolve_series(self) -> list[str]:
        """Return the table's names for the columns in `data.series`, without duplicates."""
        return list(dict.fromkeys(self._resolve_list("series")))

    def build_columns(self) -> dict[str, Column]:
        """Build each column with its declared attributes and the placeholder role "ignored"."""
        columns = {
            name: Column(
                name=name,
                role="ignored",
                unit=self._raw_table.units.get(name),
                aliases=self._raw_table.aliases.get(name, []),
            )
            for name in self._raw_table.column_names
        }
        self._resolve_list("pairs")  # only validates the names
        for name, unit in self._params.units.items():
            columns[self.resolve_name(name, "units")].unit = unit
        for name, column_format in self._params.spellings.items():
            columns[self.resolve_name(name, "spellings")].format = column_format
        for name, categories_by_code in self._params.labels.items():
            columns[self.resolve_name(name, "labels")].value_labels = {
                normalize_name(code): category for code, category in categories_by_code.items()
            }
        for name in self._resolve_list("lenient"):
            columns[name].coerce_errors = True
        for name in self._resolve_list("case_sensitive"):
            columns[name].case_sensitive = True
        return columns

    def _resolve_list(self, key: str) -> list[str]:
        return [self.resolve_name(name, key) for name in getattr(self._params, key)]

    def _resolve_roles(self) -> dict[str, Role]:
        """Return the roles of the target, the weight and the ignored columns."""
        params = self._params
        target = self.resolve_name(params.target, "target")
        ignored_names = self._resolve_list("ignore") + self._raw_table.nested_columns
        roles: dict[str, Role] = dict.fromkeys(ignored_names, "ignored")
        if params.id:
            roles[self.resolve_name(params.id, "id")] = "ignored"
        if target in self._resolve_list("series"):
            raise TabfitError(f"data.series cannot name the target, {target!r}")
        target_declaration = roles.get(target) or self.value_types.get(target, "number")
        if target_declaration != "number":
            raise TabfitError(
                f"the target {target!r} must be a number, but it is listed as {target_declaration}"
            )
        if params.weight:
            weight = self.resolve_name(params.weight, "weight")
            if weight == target or normalize_name(params.weight) == normalize_name(params.id or ""):
                raise TabfitError(f"{weight!r} cannot be both the weight and the target or id")
            roles[weight] = "weight"
        return roles | {target: "target"}
