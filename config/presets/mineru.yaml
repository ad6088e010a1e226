# MinerU 4.0.12 (mineru-api). The result is Markdown, and a PDF is sliced.
# For a server with --api-key, add  http: {headers: {Authorization: "Bearer KEY"}}
# For a better tier than flash, add  http: {query: {tier: standard}}
worker:
  targets: [http://127.0.0.1:8000]
  slices: {target: 10s}
  http:
    url: "{{ target }}/v1/tasks"
    query: {tier: flash, page_range: "{{ slice.range }}"}
    multipart: [{name: files, file: input}]
    rules:
      # The server refuses the options, and would do so for every file.
      - when: "status == 400 && json.error.message matches '^Tier |validation error|output format'"
        then: busy
        reason: "{{ json.error.message }}; check worker.http.query"
      - {when: "status in [400, 413]", then: fail, reason: "{{ json.error.message }}"}
      - {when: "status == 503", then: busy, reason: "{{ json.error.message }}"}
    poll:
      url: "{{ target }}/v1/tasks/{{ response.call.task_id }}"
      rules:
        - {when: "json.status in ['queued', 'running']", then: pending}
        - {when: "json.status == 'completed'", then: done}
        # A bad file and a missing model have the same code, so only the message tells them apart.
        - when: "json.files[0].error.type == 'invalid_request_error' || json.files[0].error.message matches '^(Failed to load|Unsupported file type)'"
          then: fail
          reason: "{{ json.files[0].error.message }}"
        - when: "json.files[0].error.message matches '(?i)model|hugging ?face|snapshot|engine|out of memory|no space left|connect'"
          then: busy
          reason: "{{ json.files[0].error.message }}"
        - when: "status == 200 && json.status != 'completed'"
          then: retry
          reason: "{{ json.files[0].error?.message ?? json.status }}"
    fetch:
      url: "{{ target }}/v1/tasks/{{ response.call.task_id }}/result"
    result: "{{ json.files[0].content.markdown }}\n\n"
    idle: {url: "{{ target }}/v1/parse/jobs?status=queued,running", when: "len(json.data) == 0"}
