---
node_agent_interval: 30s
node_agent_require_tpm: true
node_agent_keep: []
