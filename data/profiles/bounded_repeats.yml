sizes: [320, 480, 640]
runs: 200
