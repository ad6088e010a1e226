# For the Go handler in main.go. With no broker, jobs are kept in ./gantry-data. For RocketMQ, add:
# broker: {endpoints: [127.0.0.1:8081]}

worker:
  batch: {size: 16, wait: 50ms}

lanes: # most urgent first
  - name: urgent
  - name: bulk
