"""The live anonymizer. It hides each person's tile among k, which is not differential privacy."""
