# unstructured-api. The result is its JSON list of elements. It takes no page range, so nothing is sliced.
# For a server with a key, add  http: {headers: {unstructured-api-key: KEY}}
# Its options are form fields, as in  http: {multipart: [{name: strategy, value: hi_res}]}
worker:
  targets: [http://127.0.0.1:8000]
  http:
    url: "{{ target }}/general/v0/general"
    headers: {Accept: application/json}
    multipart:
      - {name: files, file: input}
      - {name: strategy, value: auto}
    rules:
      - {when: "status == 200 && trim(body) == '[]'", then: fail, reason: Unstructured found nothing in the file}
      # The server refuses the options, and would do so for every file.
      - when: "status == 422 && type(json.detail) == 'array'"
        then: busy
        reason: "{{ json.detail[0].loc }}: {{ json.detail[0].msg }}; check worker.http.multipart"
      - when: "status == 400 && json.detail matches '^(Invalid (chunking )?strategy|Unknown model)'"
        then: busy
        reason: "{{ json.detail }}; check worker.http.multipart"
      - {when: "status in [400, 413, 415, 422]", then: fail, reason: "{{ json.detail }}"}
      - {when: "status == 500", then: retry, reason: "{{ json.detail }}"}
