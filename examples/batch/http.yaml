# The twin of main.go for a server with /v1/embeddings:
#
#   llama-server --embeddings -m MODEL.gguf --port 8000 &
#   gantry run -c http.yaml
#
# "preset: embeddings" has these keys, and more rules for the errors of such servers.

worker:
  targets: [http://127.0.0.1:8000]
  batch:
    size: 16
    wait: 50ms
    item: "{{ body }}" # what a job adds to the list {{ batch }}
    result: "{{ json.embedding }}" # a job's result, in its element of the answer
  http:
    url: "{{ target }}/v1/embeddings"
    json: {model: default, input: "{{ batch }}"}
    result: "{{ json.data }}" # the list with an element for each job
    rules: [{when: "status == 400", then: fail, reason: "{{ json.error.message }}"}]

lanes: # most urgent first
  - name: urgent
  - name: bulk
