"""Location services: the product `lbs-cache`, and the live anonymizer with its predictor."""
