"""The live anonymizer. Its guarantee is k-anonymity towards the location server, not differential privacy."""
