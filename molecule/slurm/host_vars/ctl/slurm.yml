---
motley_domains: {rack: r1}
