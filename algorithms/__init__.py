"""The only code that imports QGIS. It never imports torch or numba."""
