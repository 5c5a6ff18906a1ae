"""What every dock is built from: controls, forms, tables, plots and the Run button."""
