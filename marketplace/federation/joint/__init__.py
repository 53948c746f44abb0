"""Joint orders: their parts, the job that coordinates them, and each owner's answers to its steps."""
