"""Whether rules can be obeyed, and making rows obey them."""
