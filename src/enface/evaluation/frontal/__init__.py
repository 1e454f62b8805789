"""How good the frontal view is: ZNCC against a frontal camera, pose error and robustness."""
