"""Joint releases: one product, fitted to the summed noisy answers of several data sets."""
