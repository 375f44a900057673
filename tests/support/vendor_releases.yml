---
# Stands in for a board vendor's installer. Debian's XRT has no kernel modules, so this adds them.
board_installer: |
  mkdir -p /usr/lib/motley-lab/modules
  echo 2.13.466 | tee /usr/lib/motley-lab/modules/xocl /usr/lib/motley-lab/modules/xclmgmt
  echo "$1" >>/var/log/board-runs
# No OpenCL runtime reaches a stand-in card, so these nodes cannot pass the probes.
motley_hold_new_nodes: false
motley_release: first
motley_releases:
  first:
    amdgpu: {rocm: "5.2.3"}
    intel_gpu: {runtime: "22.43"}
    fpga:
      xrt: "2.13.466"
      boards:
        - url: /srv/board.run
          sha256: "{{ board_installer | hash('sha256') }}"
          command: [sh, "{file}", "two words; $HOME"]
    pools:
      arc:
        toolchain: {llvm: 14, opencl: true}
      mi210:
        toolchain: {rocm: true}
