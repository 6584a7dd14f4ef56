version: "@VERSION@"
description: An image model taught with edge-nsvm, and its engine.
license: MIT
