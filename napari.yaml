name: napari-fuzzyseg
display_name: FuzzySeg
visibility: public
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: napari-fuzzyseg.compare
      title: Compare methods
      python_name: napari_fuzzyseg.widgets.compare.widget:CompareWidget
    - id: napari-fuzzyseg.otsu
      title: Otsu threshold
      python_name: napari_fuzzyseg.widgets.methods:OtsuWidget
    - id: napari-fuzzyseg.kmeans
      title: K-means
      python_name: napari_fuzzyseg.widgets.methods:KMeansWidget
    - id: napari-fuzzyseg.rough_kmeans
      title: Rough-set k-means
      python_name: napari_fuzzyseg.widgets.methods:RoughKMeansWidget
    - id: napari-fuzzyseg.fcm
      title: Fuzzy c-means
      python_name: napari_fuzzyseg.widgets.methods:FCMWidget
    - id: napari-fuzzyseg.ifcm
      title: Intuitionistic FCM
      python_name: napari_fuzzyseg.widgets.methods:IFCMWidget
    - id: napari-fuzzyseg.rifcm
      title: Noise-robust FCM
      python_name: napari_fuzzyseg.widgets.methods:RIFCMWidget
    - id: napari-fuzzyseg.pca_fcm
      title: Shadow-robust FCM
      python_name: napari_fuzzyseg.widgets.methods:PCAFCMWidget
    - id: napari-fuzzyseg.texture_fcm
      title: Texture from strokes
      python_name: napari_fuzzyseg.widgets.methods:TextureFCMWidget
    - id: napari-fuzzyseg.fuzzy_connectedness
      title: Grow from strokes
      python_name: napari_fuzzyseg.widgets.methods:FuzzyConnectednessWidget
    - id: napari-fuzzyseg.bias_fcm
      title: Bias-corrected FCM
      python_name: napari_fuzzyseg.widgets.methods:BiasFCMWidget
    - id: napari-fuzzyseg.gmm_threshold
      title: Mixture threshold
      python_name: napari_fuzzyseg.widgets.methods:GMMThresholdWidget
    - id: napari-fuzzyseg.watershed_fcm
      title: Touching objects
      python_name: napari_fuzzyseg.widgets.methods:WatershedFCMWidget
    - id: napari-fuzzyseg.cells_from_nuclei
      title: Cells from nuclei
      python_name: napari_fuzzyseg.widgets.methods:CellsFromNucleiWidget
    - id: napari-fuzzyseg.superpixel_fcm
      title: Superpixel FCM
      python_name: napari_fuzzyseg.widgets.methods:SuperpixelFCMWidget
    - id: napari-fuzzyseg.color_spaces
      title: Colour spaces
      python_name: napari_fuzzyseg.widgets.color_spaces:ColorSpacesWidget
    - id: napari-fuzzyseg.annotate
      title: Annotate
      python_name: napari_fuzzyseg.widgets.annotate.widget:AnnotateWidget
    - id: napari-fuzzyseg.measure
      title: Measure
      python_name: napari_fuzzyseg.widgets.measure:MeasureWidget
    - id: napari-fuzzyseg.classify
      title: Classify objects
      python_name: napari_fuzzyseg.widgets.classify.widget:ClassifyWidget
    - id: napari-fuzzyseg.batch
      title: Batch
      python_name: napari_fuzzyseg.widgets.batch.widget:BatchWidget
    - id: napari-fuzzyseg.read
      title: Open a scan, a slide or a microscope file
      python_name: napari_fuzzyseg.widgets.file_plugins:get_reader
    - id: napari-fuzzyseg.open_files
      title: Open with axes and pixel size…
      python_name: napari_fuzzyseg.widgets.file_plugins:open_files
    - id: napari-fuzzyseg.window_soft_tissue
      title: Soft tissue
      python_name: napari_fuzzyseg.widgets.layers.ct_windows:soft_tissue
    - id: napari-fuzzyseg.window_lung
      title: Lung
      python_name: napari_fuzzyseg.widgets.layers.ct_windows:lung
    - id: napari-fuzzyseg.window_bone
      title: Bone
      python_name: napari_fuzzyseg.widgets.layers.ct_windows:bone
    - id: napari-fuzzyseg.window_brain
      title: Brain
      python_name: napari_fuzzyseg.widgets.layers.ct_windows:brain
    - id: napari-fuzzyseg.window_liver
      title: Liver
      python_name: napari_fuzzyseg.widgets.layers.ct_windows:liver
    - id: napari-fuzzyseg.write_nrrd
      title: Save labels as NRRD
      python_name: napari_fuzzyseg.widgets.file_plugins:write_labels
    - id: napari-fuzzyseg.write_mha
      title: Save labels as MHA
      python_name: napari_fuzzyseg.widgets.file_plugins:write_labels
    - id: napari-fuzzyseg.write_nifti
      title: Save labels as NIfTI
      python_name: napari_fuzzyseg.widgets.file_plugins:write_labels
    - id: napari-fuzzyseg.write_tiff
      title: Save labels as TIFF
      python_name: napari_fuzzyseg.widgets.file_plugins:write_labels
    - id: napari-fuzzyseg.sample_stained_tissue
      title: Stained tissue (RGB)
      python_name: napari_fuzzyseg.widgets.samples:stained_tissue
    - id: napari-fuzzyseg.sample_retina
      title: Retina (RGB, 2 MP)
      python_name: napari_fuzzyseg.widgets.samples:retina
    - id: napari-fuzzyseg.sample_coffee
      title: Coffee cup (RGB photograph)
      python_name: napari_fuzzyseg.widgets.samples:coffee
    - id: napari-fuzzyseg.sample_coins
      title: Coins
      python_name: napari_fuzzyseg.widgets.samples:coins
    - id: napari-fuzzyseg.sample_cell
      title: Cell (phase image)
      python_name: napari_fuzzyseg.widgets.samples:cell
    - id: napari-fuzzyseg.sample_page
      title: Unevenly lit page
      python_name: napari_fuzzyseg.widgets.samples:page
    - id: napari-fuzzyseg.sample_touching_nuclei
      title: Touching nuclei (generated)
      python_name: napari_fuzzyseg.widgets.samples:touching_nuclei
    - id: napari-fuzzyseg.sample_ki67_slide
      title: Ki-67 slide (generated)
      python_name: napari_fuzzyseg.widgets.samples:ki67_slide
    - id: napari-fuzzyseg.sample_cells_with_foci
      title: Cells with foci (generated)
      python_name: napari_fuzzyseg.widgets.samples:cells_with_foci
    - id: napari-fuzzyseg.sample_colour_patches
      title: Colour patches (generated)
      python_name: napari_fuzzyseg.widgets.samples:colour_patches
    - id: napari-fuzzyseg.sample_blurred_tissues
      title: Blurred tissues (generated)
      python_name: napari_fuzzyseg.widgets.samples:blurred_tissues
    - id: napari-fuzzyseg.sample_noisy_meat
      title: Meat with impulse noise (generated)
      python_name: napari_fuzzyseg.widgets.samples:noisy_meat
    - id: napari-fuzzyseg.sample_shaded_balls
      title: Shaded balls with scribbles (generated)
      python_name: napari_fuzzyseg.widgets.samples:shaded_balls
    - id: napari-fuzzyseg.sample_textured_tissue
      title: Textured tissue with strokes (generated)
      python_name: napari_fuzzyseg.widgets.samples:textured_tissue
    - id: napari-fuzzyseg.sample_lookalike_organs
      title: Lookalike organs with strokes (generated, 3D)
      python_name: napari_fuzzyseg.widgets.samples:lookalike_organs
    - id: napari-fuzzyseg.sample_brain_phantom
      title: Brain phantom with a bias field (generated, 3D)
      python_name: napari_fuzzyseg.widgets.samples:brain_phantom

  # Plugins > FuzzySeg keeps this order, but napari allows it no headings. Layers > Segment has them.
  widgets:
    # Count objects
    - command: napari-fuzzyseg.watershed_fcm
      display_name: Touching objects
    - command: napari-fuzzyseg.cells_from_nuclei
      display_name: Cells from nuclei
    # Outline a structure
    - command: napari-fuzzyseg.fuzzy_connectedness
      display_name: Grow from strokes
    - command: napari-fuzzyseg.texture_fcm
      display_name: Texture from strokes
    - command: napari-fuzzyseg.pca_fcm
      display_name: Shadow-robust FCM
    # Separate tissues
    - command: napari-fuzzyseg.fcm
      display_name: Fuzzy c-means
    - command: napari-fuzzyseg.rifcm
      display_name: Noise-robust FCM
    - command: napari-fuzzyseg.bias_fcm
      display_name: Bias-corrected FCM
    - command: napari-fuzzyseg.superpixel_fcm
      display_name: Superpixel FCM
    - command: napari-fuzzyseg.gmm_threshold
      display_name: Mixture threshold
    - command: napari-fuzzyseg.otsu
      display_name: Otsu threshold
    - command: napari-fuzzyseg.kmeans
      display_name: K-means
    - command: napari-fuzzyseg.rough_kmeans
      display_name: Rough-set k-means
    - command: napari-fuzzyseg.ifcm
      display_name: Intuitionistic FCM
    # Compare, correct, and the other tools
    - command: napari-fuzzyseg.compare
      display_name: Compare methods
    - command: napari-fuzzyseg.annotate
      display_name: Annotate
    - command: napari-fuzzyseg.measure
      display_name: Measure
    - command: napari-fuzzyseg.classify
      display_name: Classify objects
    - command: napari-fuzzyseg.batch
      display_name: Batch
    - command: napari-fuzzyseg.color_spaces
      display_name: Colour spaces

  readers:
    # Plain TIFFs too, at the cost of napari's question: its own reader takes no pyramid.
    - command: napari-fuzzyseg.read
      filename_patterns: [
        "*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.dcm", "*.dicom", "*.ima",
        "*.tif", "*.tiff", "*.btf", "*.svs", "*.qptiff", "*.ndpi", "*.lsm", "*.stk",
        "*.czi", "*.nd2", "*.lif", "*.dv", "*.r3d", "*.oib", "*.oif", "*.oir", "*.vsi", "*.ims", "*.zvi",
      ]
      accepts_directories: true  # DICOM and OME-Zarr

  writers:
    - command: napari-fuzzyseg.write_nifti
      display_name: NIfTI labels, with the affine
      layer_types: [labels]
      filename_extensions: [".nii.gz", ".nii"]
    - command: napari-fuzzyseg.write_nrrd
      display_name: NRRD labels, with the affine
      layer_types: [labels]
      filename_extensions: [".nrrd"]
    - command: napari-fuzzyseg.write_mha
      display_name: MHA labels, with the affine
      layer_types: [labels]
      filename_extensions: [".mha"]
    - command: napari-fuzzyseg.write_tiff
      display_name: OME-TIFF labels, with spacing
      layer_types: [labels]
      filename_extensions: [".ome.tif", ".ome.tiff"]  # plain .tif stays with napari

  sample_data:
    - command: napari-fuzzyseg.sample_stained_tissue
      key: stained_tissue
      display_name: Stained tissue (RGB)
    - command: napari-fuzzyseg.sample_retina
      key: retina
      display_name: Retina (RGB, 2 MP)
    - command: napari-fuzzyseg.sample_coffee
      key: coffee
      display_name: Coffee cup (RGB photograph)
    - command: napari-fuzzyseg.sample_coins
      key: coins
      display_name: Coins
    - command: napari-fuzzyseg.sample_cell
      key: cell
      display_name: Cell (phase image)
    - command: napari-fuzzyseg.sample_page
      key: page
      display_name: Unevenly lit page
    - command: napari-fuzzyseg.sample_touching_nuclei
      key: touching_nuclei
      display_name: Touching nuclei (generated)
    - command: napari-fuzzyseg.sample_ki67_slide
      key: ki67_slide
      display_name: Ki-67 slide (generated)
    - command: napari-fuzzyseg.sample_cells_with_foci
      key: cells_with_foci
      display_name: Cells with foci (generated)
    - command: napari-fuzzyseg.sample_colour_patches
      key: colour_patches
      display_name: Colour patches (generated)
    - command: napari-fuzzyseg.sample_blurred_tissues
      key: blurred_tissues
      display_name: Blurred tissues (generated)
    - command: napari-fuzzyseg.sample_noisy_meat
      key: noisy_meat
      display_name: Meat with impulse noise (generated)
    - command: napari-fuzzyseg.sample_shaded_balls
      key: shaded_balls
      display_name: Shaded balls with scribbles (generated)
    - command: napari-fuzzyseg.sample_textured_tissue
      key: textured_tissue
      display_name: Textured tissue with strokes (generated)
    - command: napari-fuzzyseg.sample_lookalike_organs
      key: lookalike_organs
      display_name: Lookalike organs with strokes (generated, 3D)
    - command: napari-fuzzyseg.sample_brain_phantom
      key: brain_phantom
      display_name: Brain phantom with a bias field (generated, 3D)

  submenus:
    - id: ct_window
      label: CT window
    - id: count_objects
      label: Count objects
    - id: outline_structure
      label: Outline a structure
    - id: separate_tissues
      label: Separate tissues

  menus:
    napari/file/io_utilities:
      - command: napari-fuzzyseg.open_files
    napari/layers/visualize:
      - submenu: ct_window
    ct_window:
      - command: napari-fuzzyseg.window_soft_tissue
      - command: napari-fuzzyseg.window_lung
      - command: napari-fuzzyseg.window_bone
      - command: napari-fuzzyseg.window_brain
      - command: napari-fuzzyseg.window_liver
    napari/layers/segment:
      - submenu: count_objects
        group: fuzzyseg@1
      - submenu: outline_structure
        group: fuzzyseg@2
      - submenu: separate_tissues
        group: fuzzyseg@3
      - command: napari-fuzzyseg.compare
        group: fuzzyseg@4
    count_objects:
      - command: napari-fuzzyseg.watershed_fcm
      - command: napari-fuzzyseg.cells_from_nuclei
    outline_structure:
      - command: napari-fuzzyseg.fuzzy_connectedness
      - command: napari-fuzzyseg.texture_fcm
      - command: napari-fuzzyseg.pca_fcm
    separate_tissues:
      - command: napari-fuzzyseg.fcm
      - command: napari-fuzzyseg.rifcm
      - command: napari-fuzzyseg.bias_fcm
      - command: napari-fuzzyseg.superpixel_fcm
      - command: napari-fuzzyseg.gmm_threshold
      - command: napari-fuzzyseg.otsu
      - command: napari-fuzzyseg.kmeans
      - command: napari-fuzzyseg.rough_kmeans
      - command: napari-fuzzyseg.ifcm
    napari/layers/annotate:
      - command: napari-fuzzyseg.annotate
    napari/layers/measure:
      - command: napari-fuzzyseg.measure
      - command: napari-fuzzyseg.classify
