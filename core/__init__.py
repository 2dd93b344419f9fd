"""The methods, usable without QGIS."""
