# With no broker, jobs are kept in ./gantry-data. For RocketMQ, add:
# broker: {endpoints: [127.0.0.1:8081]}

slots: 1
preempt: yield
retry: {attempts: 4, first: 1s, factor: 2}

lanes: # most urgent first
  - name: urgent
  - name: bulk
