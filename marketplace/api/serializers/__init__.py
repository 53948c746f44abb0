"""What each call takes and answers."""
