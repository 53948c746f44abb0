"""What every app stands on: storage, records and refusals."""
