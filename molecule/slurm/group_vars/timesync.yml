---
# A light node cannot set the clock, so chrony measures and serves it.
timesync_enabled: true
