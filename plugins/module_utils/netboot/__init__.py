"""What boot servers, images and diskless nodes must agree on."""
