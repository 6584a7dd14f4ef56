"""The `paper` profile's features: standard dense SIFT, in grey and opponent colour."""

from edge_nsvm.common.extras import needs_extra

# The install that the demo makes leaves this module out.
with needs_extra("train"):
    import edge_nsvm.features.sift._sift  # noqa: F401
