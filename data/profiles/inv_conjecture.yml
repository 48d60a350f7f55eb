sizes: [8, 32, 128, 512]
whole_sizes: [6, 16, 64, 128, 256, 1024, 4096]
whole_runs: 1200
late_sizes: [128, 256, 512]
late_starts: 85
