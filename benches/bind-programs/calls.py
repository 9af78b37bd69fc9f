"""The cost of a call from Python, beside f2py's. They take turns, and the best round of each counts."""

import importlib
import time
import timeit

import numpy as np

bench = importlib.import_module("bench")
by_f2py = importlib.import_module("by_f2py")


def compare(title: str, ours: str, theirs: str, calls: int, x: object) -> None:
    names = {"np": np, "ours": bench.plain, "theirs": by_f2py.plain, "x": x}
    names |= {"our_integral": bench.integral, "their_integral": by_f2py.integral}
    if not np.array_equal(eval(ours, names), eval(theirs, names)):
        raise SystemExit(f"{title}: the answers differ")
    timers = [timeit.Timer(call, timer=time.process_time, globals=names) for call in (ours, theirs)]
    rounds = [[timer.timeit(calls) / calls * 1e6 for timer in timers] for _ in range(30)]
    our, their = (min(times) for times in zip(*rounds))
    print(f"{title:24} linklens {our:8.3f} us  f2py {their:8.3f} us  ratio {our / their:.3g}")


compare("scalar", "ours.twice(x)", "theirs.twice(x)", 5000, 1.5)
compare("explicit-shape array", "ours.explicit(x)", "theirs.explicit(x)", 5000, np.ones(4))
compare("assumed-shape array", "ours.assumed(x)", "theirs.assumed(x)", 5000, np.ones(4))
compare("a thousand callbacks", "our_integral(x, 1000)", "their_integral(x, 1000)", 10, lambda x: x)
compare("one callback", "our_integral(x, 1)", "their_integral(x, 1)", 2000, lambda x: x)
compare("a million, strided", "ours.assumed(x)", "theirs.assumed(x)", 10, np.ones(2_000_000)[::2])
compare("a million, elemental", "ours.square(x)", "np.vectorize(theirs.square)(x)", 1, np.ones(1_000_000))

large = np.zeros((4000, 4000))
for name, array in ("C order", large), ("Fortran order", large.T), ("strided", large[::2, ::-1]):
    if bench.kernels.address(array) != array.ctypes.data:
        raise SystemExit(f"Python: 128 MB, {name}, COPIED")
    print(f"Python: 128 MB, {name}, not copied")
