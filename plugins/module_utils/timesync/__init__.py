"""The role timesync: chrony, fed by NTP or PTP."""
