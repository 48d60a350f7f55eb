sizes: [64, 96, 120]
runs: 900
