# The embedded broker, whose file an engine has made in gantry-data. For RocketMQ, add:
#   broker: {endpoints: [127.0.0.1:8081], nameservers: [127.0.0.1:9876]}
lanes:
  - name: urgent
  - name: bulk
