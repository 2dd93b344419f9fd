"""Rasters and vectors in and out, through GDAL."""

from osgeo import gdal, ogr, osr

for _module in (gdal, ogr, osr):
    _module.UseExceptions()

# Enough for the rows of tiles in work, so that strips are decoded once. GDAL's default grows with the machine.
gdal.SetCacheMax(400 * 2**20)
