"""The part of the Annotate dock that works through a folder of images."""
