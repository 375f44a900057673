---
# Motley has no names for the driver's packages on Debian testing.
nvidia_packages: [nvidia-kernel-dkms, nvidia-smi, libcuda1]
