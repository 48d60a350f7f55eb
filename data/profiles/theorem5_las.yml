whole_sizes: [6, 8, 32, 64, 128, 256, 512, 1024]
whole_runs: 3300
late_sizes: [128, 256, 512]
late_starts: 44
