"""Random problems whose answers are found without the solver: closed forms, spectral elements and Gaussian mixtures."""
