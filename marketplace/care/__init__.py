"""What a provider does to a listing that reaches its orders too: withdrawing it, erasing people, lowering a cap."""
