---
motley_release: autumn
motley_releases:
  autumn: {}
  winter:
    previous: autumn
    image:
      packages: [hello]
  broken:
    previous: winter
    image:
      commands:
        - ln -sf /bin/false /lib/systemd/systemd
