"""Learning to name a picture: words, a histogram and the nSVM."""
