"""Labels as polygons: QuPath's GeoJSON and ImageJ's ROI files."""
