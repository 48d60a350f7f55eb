sizes: [40, 48, 56]
runs: 2400
budget: 100000
