"""What a listing measures and pays for."""
