"""The locate and anomaly heads, beside MobileNetV2."""
