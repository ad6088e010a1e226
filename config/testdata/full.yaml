name: 解析
broker:
  endpoints: [127.0.0.1:8081]
  namespace: ""
  access_key: app
  secret_key: 007
  tls:
  max_body: 200MB
slots: 2
preempt: Cancel
drain: 0
retry: {attempts: 6, first: 2s, factor: 1.5, max: 1.5d1m}
lanes:
  - name: chat
    topic: doc-chat
    retry: {attempts: 9}
  - name: bulk
    filter: {tag: "pdf||docx"}
worker:
  timeout: 2m
  http:
    url: "http://127.0.0.1:9000/parse?id={{ json.id }}"
    method: put
    headers:
      Authorization: Bearer key
    idle: {url: "http://127.0.0.1:9000/jobs", when: "len(json.data) == 0"}
