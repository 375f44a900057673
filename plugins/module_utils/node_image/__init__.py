"""Build the images that diskless nodes boot."""
