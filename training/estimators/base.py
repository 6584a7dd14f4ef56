"""What the estimators share: checked input, and one problem per class against the rest."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.estimators.kernels import KERNELS, as_rows
from edge_nsvm.training.estimators.lanes import Array, Rows

_INPUT = {"accept_sparse": "csr", "ensure_all_finite": False}


class OneAgainstRest(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Subclasses name their `kernel`, and fit and score normalised sparse rows.

    They are dataclasses of their parameters, which leave `repr` and equality to scikit-learn.
    """

    kernel: str

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _fit(self, rows: Rows, signs: Array) -> None:
        """`signs` is rows × problems: +1, −1, or 0 where the row is left out."""
        raise NotImplementedError

    def _score(self, rows: Rows) -> Array:
        raise NotImplementedError

    def _rows(self, X: Any) -> Rows:
        return as_rows(X, self.kernel)

    def fit(self, X: Any, y: Any, ignore: Any = None) -> Self:
        """Learn from a label per row, or from a 0/1 matrix with a column per class.

        With a matrix, `ignore` may mark the entries to leave out, such as VOC's "difficult" ones.
        """
        self._check_parameters()
        X, y = validate_data(self, X, y, multi_output=True, **_INPUT)
        rows = self._rows(X)
        self._fit(rows, self._signs(y.toarray() if sparse.issparse(y) else y, ignore))
        return self

    def decision_function(self, X: Any) -> Array:
        """A score per row and class; for two exclusive classes, the second's score alone."""
        check_is_fitted(self)
        scores = self._score(self._rows(validate_data(self, X, reset=False, **_INPUT)))
        return np.asarray(scores[:, 0] if scores.shape[1] == 1 else scores, np.float64)

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        if self.multilabel_:
            return (scores > 0).astype(self.classes_.dtype)
        chosen = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def _signs(self, y: Array, ignore: Any) -> Array:
        check_classification_targets(y)
        self.multilabel_ = bool(is_multilabel(y))
        if self.multilabel_:
            self.classes_, present = np.arange(y.shape[1]), y > 0
        else:
            self.classes_, labels = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            if len(self.classes_) < 2:
                raise EdgeNsvmError(f"y has only one class, {self.classes_[0]}; it needs two")
            present = labels[:, None] == np.arange(len(self.classes_) == 2, len(self.classes_))
        signs = np.where(present, 1, -1).astype(np.int8)
        if ignore is not None:
            if not self.multilabel_ or np.shape(ignore) != y.shape:
                raise EdgeNsvmError("ignore needs y as a 0/1 matrix, and must have its shape")
            signs[np.asarray(ignore, bool)] = 0
        for column in np.flatnonzero((signs.max(axis=0) < 1) | (signs.min(axis=0) > -1)):
            raise EdgeNsvmError(f"column {column} of y needs a positive and a negative row")
        return signs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._needs_histograms()
        tags.classifier_tags.multi_label = True
        # The bar is set on blobs in a plane, and normalising leaves them one dimension.
        tags.classifier_tags.poor_score = True
        return tags

    def _needs_histograms(self) -> bool:
        return any(self.kernel == name and spec.histogram for name, spec in KERNELS.items())
