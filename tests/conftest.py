import os

# Linux's OpenMP layer hides an abort that other platforms can hit.
os.environ.setdefault("NUMBA_THREADING_LAYER", "workqueue")
