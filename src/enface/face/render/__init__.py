"""From a fitted head and its picture to a frontal view: the warp, visibility and the fill."""
