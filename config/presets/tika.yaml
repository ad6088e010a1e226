# Apache Tika 3 (tika-server). The result is plain text. Tika takes no page range, so nothing is sliced.
# It has no key. Its options are headers, as in  http: {headers: {X-Tika-OCRLanguage: deu}}
worker:
  targets: [http://127.0.0.1:9998]
  http:
    # As JSON, since a plain answer cannot say that the parse broke off.
    url: "{{ target }}/tika/text"
    method: PUT
    headers: {Accept: application/json, Content-Type: application/octet-stream}
    rules:
      - when: "json['X-TIKA:EXCEPTION:container_exception'] != nil"
        then: fail
        reason: "{{ split(json['X-TIKA:EXCEPTION:container_exception'], '\\n')[0] }}"
      - {when: "json['X-TIKA:EXCEPTION:write_limit_reached'] == 'true'", then: fail, reason: the text is over Tika's write limit}
      # A rule cannot look into a text of over 1 MiB, and such a one is not empty.
      - when: "status == 200 && len(body) < 1000000 && trim(json['X-TIKA:content'] ?? '') == ''"
        then: fail
        reason: "Tika found no text in this {{ json['Content-Type'] }}; for a scan, its server needs Tesseract"
      - {when: "status == 422", then: fail, reason: "the file is encrypted or damaged; Tika names the cause if its returnStackTrace is on"}
      - {when: "status == 400", then: busy, reason: check the options in worker.http.headers}
    result: "{{ json['X-TIKA:content'] }}"
