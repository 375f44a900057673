"""NFS, NVMe over Fabrics and the local cache."""
