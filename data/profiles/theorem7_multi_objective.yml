sizes: [16, 64, 256, 1024]
graph_sizes: [16, 64, 256, 512]
runs: 2000
