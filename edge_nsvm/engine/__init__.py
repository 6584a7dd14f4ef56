"""The C engine in `c/`, and its one binding. `c/nsvm.h` is its whole public interface."""
