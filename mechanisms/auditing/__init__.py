"""What `stoa audit` gives the replay audit: data, extreme people, and a product to run."""
