"""What a product is, and running one to make a release."""
