"""Print the seconds that lleaves takes to predict. It needs an environment of its own."""

import pickle
import sys
import timeit
from pathlib import Path
from statistics import median

import lleaves

folder, threads, rounds = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
X = pickle.loads((folder / "X").read_bytes())
model = lleaves.Model(str(folder / "model.txt"))
model.compile()
print(median(timeit.repeat(lambda: model.predict(X, n_jobs=threads), number=1, repeat=rounds)))
