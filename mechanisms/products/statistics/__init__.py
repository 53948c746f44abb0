"""The product `statistics`: grouped counts, sums, means and quantiles, with intervals."""
