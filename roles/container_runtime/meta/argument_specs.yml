---
argument_specs:
  main:
    short_description: Install containerd and configure it for a kubelet and its GPUs
    description:
      - A containerd that is there stays, with the site's own settings.
    options:
      container_runtime_manage:
        description: >-
          Set to false to leave the runtime to its owner, such as Kubespray.
        type: bool
        default: true
      container_runtime_source:
        description: >-
          Where a missing containerd comes from, C(distribution) or C(docker). By default Docker's
          repository on the RHEL family, else the distribution.
        type: str
      container_runtime_sandbox_image:
        description: >-
          The pause image. By default containerd's own choice.
        type: str
      container_runtime_mirrors:
        description: >-
          For each registry, or C(*) for all, a mirror or a list of them. A mirror is a URL, or has
          C(url) and optionally C(ca) and C(skip_verify).
        type: raw
      container_runtime_nvidia:
        description: >-
          On nodes with NVIDIA GPUs, install the container toolkit, add the handler C(nvidia), and
          keep a CDI spec and the links in /dev/char.
        type: bool
        default: true
      container_runtime_amd:
        description: >-
          On nodes with AMD GPUs, write a CDI spec.
        type: bool
        default: true
      container_runtime_replace:
        description: >-
          Restart containerd even where its unit would then end pods or restart the kubelet. The
          playbooks ignore this.
        type: bool
        default: false
