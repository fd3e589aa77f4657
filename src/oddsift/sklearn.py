"""An outlier estimator with scikit-learn's names and signs."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from oddsift.model import fit
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import Options, Table, read

try:
    from sklearn.base import BaseEstimator, OutlierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("this needs scikit-learn: pip install 'oddsift[sklearn]'") from error

__all__ = ["OutlierDetector"]

_LEVEL = 0.05


class OutlierDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Scores each record on its own. As in scikit-learn, lower is stranger and an outlier is -1.

    A frame is taken raw, with text, gaps and dates. An array's columns are named x0, x1 and so on,
    and are quantities if its type is a float. With `contamination="auto"` an outlier has a p-value
    of at most 0.05; a number is the share of the training records to flag. The other parameters
    are those of `oddsift.fit`, and `model_` is its result.
    """

    def __init__(
        self,
        *,
        contamination: float | str = "auto",
        time: str | None = None,
        id: str | None = None,
        ignore: Sequence[str] = (),
        context: Sequence[str] = (),
        categorical: Sequence[str] = (),
        numeric: Sequence[str] = (),
        exact: Sequence[str] = (),
        day_first: bool | None = None,
        decimal: str | None = None,
        detector: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.contamination = contamination
        self.time = time
        self.id = id
        self.ignore = ignore
        self.context = context
        self.categorical = categorical
        self.numeric = numeric
        self.exact = exact
        self.day_first = day_first
        self.decimal = decimal
        self.detector = detector
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        settings = self.get_params(deep=False)
        share, seed = settings.pop("contamination"), settings.pop("random_state")
        if share != "auto" and not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise InputError(f"contamination must be 'auto' or in (0, 0.5], not {share!r}")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        table = self._table(X, reset=True)
        if not hasattr(X, "columns"):
            roles = Options(
                **{name: value for name, value in settings.items() if name != "detector"}
            )
            named = (roles.time, roles.id, *roles.ignore, *roles.categorical, *roles.exact)
            floats = [n for n, kind in table.schema.items() if kind.is_float() and n not in named]
            settings["numeric"] = [*roles.numeric, *floats]
        self.model_ = fit(table, seed=seed, **settings)
        if share == "auto":
            usual = self.model_.ranker.scorer.calibration.reference
            self.offset_ = -float(usual[-max(int(_LEVEL * (len(usual) + 1)), 1)])
        else:
            self.offset_ = float(np.quantile(self._scores(table), share))
        return self

    def score_samples(self, X: Any) -> Floats:
        """The negative of oddsift's score."""
        check_is_fitted(self, "model_")
        return self._scores(self._table(X, reset=False))

    def decision_function(self, X: Any) -> Floats:
        """Below 0 for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _scores(self, table: Table) -> Floats:
        return -self.model_.score(table)["score"].to_numpy()

    def _table(self, X: Any, reset: bool) -> Table:
        if hasattr(X, "columns"):
            # Later frames are matched by name, as everywhere in oddsift, and so in any order.
            return validate_data(self, X, skip_check_array=True) if reset else X
        least = 2 if reset else 1
        array = validate_data(
            self, X, reset=reset, dtype=None, ensure_all_finite=False, ensure_min_samples=least
        )
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(array.shape[1])])
        columns = array.T.tolist() if array.dtype == object else array.T
        return read(dict(zip(names, columns, strict=True)))
