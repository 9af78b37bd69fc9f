import numpy as np
from shapes import geo, tally

x = np.array([1.0, 2.0, 3.0, 6.0])
count = np.zeros(1, np.int32)

print(f"area {geo.area(2.0):.2f}")
print(f"mean {geo.mean(x):.2f}")
print(f"mean of every other {geo.mean(x[::2]):.2f}")
print(f"hypotenuse {geo.hypotenuse(3, 4):.2f}")
print(f"largest {geo.scale(4, x, factor=10):.2f}")
tally("banana", "a", count)
print(f"tally {count[0]}")

wheel = geo.circle(name="wheel", radius=0.5)
print(wheel.describe())
del wheel
print(f"finalised {geo.finalised}")
