"""What a worker process finds as `lightgbm`, after its parent has called `install()`."""

from sklearn_silvic.lightgbm._install import take_names

take_names()
