# An OpenAI-style embeddings endpoint, such as llama.cpp, vLLM or Ollama, called in batches. A message is
# a text, and its result is the vector as a JSON list. Set targets to the server's address without /v1, and add
#   http: {json: {model: NAME}, headers: {Authorization: "Bearer KEY"}}
# For messages that are JSON, add batch: {item: "{{ json.text }}"}
worker:
  targets: [http://127.0.0.1:8000]
  timeout: 2m
  batch:
    size: 32
    result: "{{ json.embedding }}"
  http:
    url: "{{ target }}/v1/embeddings"
    json:
      model: default
      input: "{{ batch }}"
    rules:
      # The server refuses the model or the options, and would do so for every text.
      - when: >-
          status in [400, 404] && (json.error.code in ['model_not_found', 'unknown_parameter', 'unsupported_parameter', 'unsupported_value']
          || json.error.message matches '(?i)invalid model|model .*(not found|not exist|not loaded)|pooling type|format to return')
        then: busy
        reason: "{{ json.error.message }}; check worker.http.json and the server's options"
      - {when: "status == 501", then: busy, reason: "{{ json.error?.message ?? 'the server makes no embeddings' }}"}
      - {when: "status == 402", then: busy, reason: the account has no credit}
      # llama.cpp answers 500 to a text that is too long.
      - {when: "status == 500 && json.error.message contains 'too large to process'", then: fail, reason: "{{ json.error.message }}"}
      - {when: "status in [400, 413, 422]", then: fail, reason: "{{ json.error?.message ?? json.message }}"}
    result: "{{ json.data }}"
    # A batch is soon over, also if its answer is lost.
    cooldown: 30s
