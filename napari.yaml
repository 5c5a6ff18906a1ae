name: napari-fuzzyseg
display_name: FuzzySeg
visibility: public
categories: [Segmentation, Measurement]
contributions: {}
