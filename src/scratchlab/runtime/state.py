"""The fitted state of an estimator as plain data, which is what a saved model stores."""

from typing import Any, Self

# Values are None, bool, int, float, str, arrays without named fields, CSR matrices, and lists,
# tuples and dicts of those. The keys are part of the stored format: a change needs a migration.
type State = dict[str, Any]


class StateMixin:
    """Export and import of the fitted state. Estimators with derived structures override both."""

    def export_state(self) -> State:
        """Return the public fitted attributes: those whose names end with an underscore.

        Returns
        -------
        dict
            Plain data, which is what a saved model stores.

        Examples
        --------
        >>> from scratchlab import GaussianNB
        >>> GaussianNB().fit([[0.0], [1.0]], [0, 1]).export_state()["classes_"]
        array([0, 1])
        """
        return {
            name: value
            for name, value in vars(self).items()
            if name.endswith("_") and not name.startswith("_")
        }

    def import_state(self, state: State) -> Self:
        """Make this estimator, built with the same parameters, equal to the exporting one.

        Parameters
        ----------
        state : dict
            The result of `export_state`.

        Examples
        --------
        >>> from scratchlab import GaussianNB
        >>> state = GaussianNB().fit([[0.0], [1.0]], [0, 1]).export_state()
        >>> GaussianNB().import_state(state).predict([[0.9]])
        array([1])
        """
        vars(self).update(state)
        return self
