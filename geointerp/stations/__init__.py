"""Air-quality stations: sites, time steps, covariates and hold-outs."""
