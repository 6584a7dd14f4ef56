"""Learning from unlabelled footage: a large network labels it, and the words learn from that."""
