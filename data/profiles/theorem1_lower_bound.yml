sizes: [4, 8, 16, 20, 64, 256, 512, 2048]
slow_limit: 512
run_limit: 20
runs: 300
budget: 10000000000
