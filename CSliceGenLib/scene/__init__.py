"""Results as Slicer nodes and back: slicer and vtk, no Qt."""
