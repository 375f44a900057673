---
# Empty, so that a value on any group of the inventory counts. The argument specs give the rest.
node_image_packages:
node_image_modules:
node_image_technician:
node_image_technician_packages:
node_image_sources:
node_image_refresh:
node_image_keep:
