"""The C engine in `c/`, and its one binding. `c/include/nsvm.h` is its whole public interface."""
