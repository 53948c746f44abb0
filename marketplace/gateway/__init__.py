"""The live location anonymizer: its settings, its predictor's training, and the process that answers queries."""
