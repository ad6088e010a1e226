# MinerU 4.0.12 (mineru-api). The result is Markdown.
worker:
  targets: [http://127.0.0.1:8000]
  slices: {target: 10s}
  http:
    url: "{{ target }}/v1/tasks"
    query: {tier: flash, page_range: "{{ slice.range }}"}
    multipart: [{name: files, file: input}]
    poll:
      url: "{{ target }}/v1/tasks/{{ response.call.task_id }}"
      rules:
        - {when: "json.status in ['queued', 'running']", then: pending}
    fetch:
      url: "{{ target }}/v1/tasks/{{ response.call.task_id }}/result"
    result: "{{ json.files[0].content.markdown }}\n\n"
    idle: {url: "{{ target }}/v1/parse/jobs?status=queued,running", when: "len(json.data) == 0"}
