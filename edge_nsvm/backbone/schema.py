"""The numbers that TFLite's schema.fbs and metadata_schema.fbs give to what is used here.

A table's fields are known by their slots. A union takes two: its kind, then its table.
"""

from enum import IntEnum

IDENTIFIER = b"TFL3"
VERSION = 3
METADATA_IDENTIFIER = b"M001"
METADATA_NAME = "TFLITE_METADATA"
TENSOR_TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int8": 9}


class Op(IntEnum):
    ADD = 0
    CONCATENATION = 2
    CONV_2D = 3
    DEPTHWISE_CONV_2D = 4
    DEQUANTIZE = 6
    FLOOR = 8
    FULLY_CONNECTED = 9
    LOGISTIC = 14
    MUL = 18
    RELU = 19
    RESHAPE = 22
    SOFTMAX = 25
    CUSTOM = 32
    GATHER = 36
    TRANSPOSE = 39
    SUB = 41
    DIV = 42
    SQUEEZE = 43
    EXP = 47
    LOG_SOFTMAX = 50
    CAST = 53
    MAXIMUM = 55
    ARG_MAX = 56
    MINIMUM = 57
    SUM = 74
    SQRT = 75
    SHAPE = 77
    FLOOR_DIV = 90
    FILL = 94
    RANGE = 96
    ABS = 101
    QUANTIZE = 114
    ROUND = 116
    SCATTER_ND = 122
    BATCH_MATMUL = 126


OPTION_KINDS = {
    Op.CONV_2D: 1,
    Op.DEPTHWISE_CONV_2D: 2,
    Op.FULLY_CONNECTED: 8,
    Op.SOFTMAX: 9,
    Op.CONCATENATION: 10,
    Op.ADD: 11,
    Op.MUL: 21,
    Op.GATHER: 23,
    Op.SUM: 27,
    Op.SUB: 28,
    Op.DIV: 29,
    Op.ARG_MAX: 40,
    Op.SHAPE: 55,
    Op.BATCH_MATMUL: 101,
}
"""Each operator's member of the `BuiltinOptions` union."""


class ModelSlot(IntEnum):
    VERSION = 0
    OPERATOR_CODES = 1
    SUBGRAPHS = 2
    DESCRIPTION = 3
    BUFFERS = 4
    METADATA = 6
    SIGNATURES = 7


class SubgraphSlot(IntEnum):
    TENSORS = 0
    INPUTS = 1
    OUTPUTS = 2
    OPERATORS = 3
    NAME = 4


class TensorSlot(IntEnum):
    SHAPE = 0
    TYPE = 1
    BUFFER = 2
    NAME = 3
    QUANTIZATION = 4
    SHAPE_SIGNATURE = 7


class OperatorSlot(IntEnum):
    CODE_INDEX = 0
    INPUTS = 1
    OUTPUTS = 2
    OPTIONS_KIND = 3
    OPTIONS = 4


class CodeSlot(IntEnum):
    SHORT_CODE = 0
    CUSTOM_NAME = 1
    VERSION = 2
    CODE = 3


class ModelMetadataSlot(IntEnum):
    NAME = 0
    DESCRIPTION = 1
    SUBGRAPHS = 3
    MIN_PARSER_VERSION = 7


class SubgraphMetadataSlot(IntEnum):
    INPUTS = 2
    OUTPUTS = 3


class TensorMetadataSlot(IntEnum):
    NAME = 0
    DESCRIPTION = 1
    CONTENT = 3
    PROCESS_UNITS = 4
    FILES = 6


NORMALIZATION_UNIT = 1
"""A process unit's kind. Its table holds the means, then the deviations."""
