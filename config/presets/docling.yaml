# docling-serve 1.38. The result is Markdown, and a PDF is sliced.
# For a server with a key, add  http: {headers: {X-Api-Key: KEY}}
# Its options are form fields, as in  http: {multipart: [{name: ocr_lang, value: de}]}
worker:
  targets: [http://127.0.0.1:5001]
  slices: {target: 10s}
  http:
    url: "{{ target }}/v1/convert/file/async"
    multipart:
      - {name: files, file: input}
      - {name: pipeline, value: standard}
      - {name: page_range, value: "{{ slice.first ?? 1 }}"}
      - {name: page_range, value: "{{ slice.last ?? 2147483647 }}"}
    rules:
      - {when: "json.task_id != nil", then: pending}
      # The server refuses the options, and would do so for every file.
      - {when: "status == 422", then: busy, reason: "{{ json.detail[0].loc }}: {{ json.detail[0].msg }}; check worker.http.multipart"}
    poll:
      url: "{{ target }}/v1/status/poll/{{ response.call.task_id }}"
      rules:
        - {when: "json.task_status in ['pending', 'started']", then: pending}
        - {when: "json.failure.category == 'policy'", then: fail, reason: "{{ json.failure.message }}"}
        # A bad file ends as a success here. A failure is the server's, such as a missing model.
        - when: "json.task_status == 'failure'"
          then: busy
          reason: "{{ json.error_message ?? 'The task failed.' }} The cause is in docling-serve's log"
    fetch:
      url: "{{ target }}/v1/result/{{ response.call.task_id }}"
      rules:
        - {when: "json.status == 'success'", then: done}
        - {when: "json.errors[0].component_type == 'user_input'", then: fail, reason: "{{ json.errors[0].error_message }}"}
        - {when: "json.errors[0].category == 'inference_failure'", then: busy, reason: "{{ json.errors[0].error_message }}"}
        # This includes partial_success, which lacks pages.
        - {when: "status == 200", then: retry, reason: "{{ json.status }}: {{ json.errors[0].error_message }}"}
    result: "{{ json.document.md_content }}\n\n"
