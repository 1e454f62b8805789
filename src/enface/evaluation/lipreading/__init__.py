"""Table 3: lip readers trained on 2D crops or on frontal views, each tested on both."""
