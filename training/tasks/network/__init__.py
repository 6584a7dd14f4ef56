"""The small network on the cells that the locate and anomaly heads share."""
