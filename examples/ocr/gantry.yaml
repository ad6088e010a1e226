name: ocr
broker:
  endpoints: ["${ROCKETMQ_ENDPOINT}"]
slots: 1 # one OCR at a time

lanes: # most urgent first
  - {name: urgent, topic: ocr-urgent, group: gantry-ocr-urgent}
  - {name: bulk, topic: ocr-bulk, group: gantry-ocr-bulk}

worker:
  timeout: 15m
  # Each item is one argument, and no shell reads it. The "--" allows names that start with a dash.
  command: [./ocr.sh, --, "${PDF_DIR}", "${TEXT_DIR}", "{{ json.file }}", "{{ json.first }}", "{{ json.last }}"]
