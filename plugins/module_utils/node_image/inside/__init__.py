"""The part of a build that runs in the image's own tree, under the image's own Python."""
