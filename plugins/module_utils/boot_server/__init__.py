"""What runs on a boot server: its dnsmasq and nginx, and the files that they serve."""
