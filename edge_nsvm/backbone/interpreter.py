"""TFLite's interpreter, from whichever of its two packages is installed."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra


def open_interpreter(graph: bytes, threads: int = 1) -> Any:
    """Ready to invoke. Both packages hand what they can to XNNPACK by default."""
    # LiteRT goes first, because tflite-runtime cannot be imported beside NumPy 2.
    older = find_spec("tflite_runtime") and not find_spec("ai_edge_litert")
    with needs_extra("tflite"):
        module = import_module(f"{'tflite_runtime' if older else 'ai_edge_litert'}.interpreter")
    try:
        interpreter = module.Interpreter(model_content=graph, num_threads=threads)
        interpreter.allocate_tensors()
    except (RuntimeError, ValueError) as error:
        raise EdgeNsvmError(f"TFLite cannot load it: {' '.join(str(error).split())}") from error
    return interpreter
