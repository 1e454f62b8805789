from enface.arrays import Floats


def correct_depth(points: Floats) -> Floats:
    return points
