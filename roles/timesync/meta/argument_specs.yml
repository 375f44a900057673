---
argument_specs:
  main:
    short_description: Keep the clocks together with chrony, and measure them
    description:
      - A host with no servers named follows the Slurm controllers.
      - Using the role alone asks for it, as O(timesync_enabled=true) does.
    options:
      timesync_enabled:
        description:
          - V(auto) leaves a time daemon of the site's alone unless a source is named, and only warns.
          - V(true) replaces it, and fails a host that is off. V(false) does nothing.
        type: raw
        default: auto
      timesync_servers:
        description: NTP servers. chrony's options may follow a name, as in V(ntp1.example.org nts).
        type: raw
        default: []
      timesync_pools:
        description: Names that stand for several NTP servers.
        type: raw
        default: []
      timesync_serve:
        description: Serve NTP, also while there is no source. By default the controllers do.
        type: raw
      timesync_allow:
        description: The subnets to serve. By default the private ones and the host's own.
        type: raw
        default: []
      timesync_max_offset:
        description: The largest offset from the source that passes, in s, ms, us or ns.
        type: raw
        default: 100ms
      timesync_wait:
        description: How long the clock has to get there.
        type: raw
        default: 60s
      timesync_step_under_jobs:
        description: Step a clock that is more than a second off even while jobs run.
        type: raw
        default: false
      timesync_hardware_timestamps:
        description: Have the NICs that can do so timestamp NTP's packets.
        type: raw
        default: true
      timesync_ptp:
        description: Follow PTP where a connected NIC has a clock. On if an interface is named.
        type: raw
      timesync_ptp_interface:
        description: The interface for PTP. One without a clock uses software timestamps.
        type: raw
      timesync_ptp_settings:
        description: Keys of ptp4l's configuration, such as C(domainNumber).
        type: raw
        default: {}
      timesync_extra_lines:
        description: More lines for chrony.conf.
        type: raw
        default: []
