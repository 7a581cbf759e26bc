scenarios:
  - name: eight more
    changes: [add 8 owned]
  - name: spot
    changes:
      - add: &spot
          name: spot
          count: 8
          gpus: 8
          gpu_type: A100
          price: 14
          spot: true
          interruptions_per_hour: 0.05
          state: launchable
          boot_time: 4m
  - name: bad spot
    changes:
      - add: {<<: *spot, price: 21, interruptions_per_hour: 0.5}
