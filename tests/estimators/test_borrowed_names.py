"""Private names of scikit-learn that we use and whose loss nothing else would report.

Those that the package imports or calls, here and from Dask, fail every test that reaches them.
"""

import pytest
from support.data import numerical

from sklearn_silvic import SilvicRegressor
from sklearn_silvic._compat import SKLEARN
from sklearn_silvic._estimators.stored import _DURING_FIT


@pytest.mark.skipif(SKLEARN < (1, 9), reason="needs scikit-learn 1.9")
def test_we_know_each_attribute_that_callbacks_add_during_a_fit():
    from sklearn.callback import ProgressBar

    model = SilvicRegressor(n_estimators=1).set_callbacks(ProgressBar())
    before, during = set(vars(model)), set()
    model.fit(*numerical(100), callback=lambda *_: during.update(vars(model)))
    assert during - before == set(_DURING_FIT)


def test_scikit_learn_reads_our_limits():
    with pytest.raises(ValueError, match="'tol' parameter of SilvicRegressor"):
        SilvicRegressor(tol=-1).fit(*numerical(100))
