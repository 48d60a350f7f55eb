sizes: [8, 12, 16, 32, 48]
runs: 80
