"""What `stoa demo` adds to a node: accounts, generated data and a history of purchases."""
