# An OpenAI-style chat endpoint, such as vLLM, llama.cpp or Ollama. The file is the prompt, as text,
# and the result is the reply. Set targets to the server's address without /v1, and add
#   http: {json: {model: NAME}, headers: {Authorization: "Bearer KEY"}}
worker:
  targets: [http://127.0.0.1:8000]
  http:
    url: "{{ target }}/v1/chat/completions"
    json:
      model: default
      messages: [{role: user, content: "{{ input.text }}"}]
    rules:
      - when: "json.choices[0].finish_reason in ['length', 'content_filter']"
        then: fail
        reason: "the reply was cut short ({{ json.choices[0].finish_reason }})"
      - when: "status == 200 && trim(json.choices[0].message.content ?? '') == ''"
        then: fail
        reason: "{{ json.choices[0].message.refusal ?? 'the reply is empty' }}"
      # The server refuses the model or the options, and would do so for every prompt.
      - when: >-
          status in [400, 404] && (json.error.code in ['model_not_found', 'unknown_parameter', 'unsupported_parameter', 'unsupported_value']
          || json.error.message matches '(?i)invalid model|model .*(not found|not exist|not loaded)')
        then: busy
        reason: "{{ json.error.message }}; check worker.http.json"
      - {when: "status == 402", then: busy, reason: the account has no credit}
      - {when: "status in [400, 413, 422]", then: fail, reason: "{{ json.error?.message ?? json.message }}"}
    result: "{{ json.choices[0].message.content }}"
    # These servers stop generating when the caller hangs up.
    cooldown: 30s
