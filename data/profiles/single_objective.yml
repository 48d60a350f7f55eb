sizes: [16, 32, 64, 128, 256]
needle_sizes: [6, 7, 8, 9]
runs: 600
