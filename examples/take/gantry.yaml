# With no broker, jobs are kept in ./gantry-data. For RocketMQ, add:
# broker: {endpoints: [127.0.0.1:8081]}

slots: 2 # jobs at once, at all workers together
worker:
  take: {duration: 30s}
