sizes: [4, 16, 64, 256, 1024, 4096]
slow_limit: 1024
runs: 800
