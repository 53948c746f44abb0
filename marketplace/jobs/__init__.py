"""Work for the workers. Job rows are the truth; a broker message only says to look for some."""
