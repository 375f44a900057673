---
slurm_switches:
  spine: {switches: [leaf-cpu, "1"]}
  leaf-cpu: {nodes: cpu1}
  "1": {} # A name that is a number, and a node that names it itself.
