# OCRmyPDF, as a command. It needs ocrmypdf, poppler's pdfinfo and pdftotext, and sh.
# The result is plain text with a form feed after each page, and a PDF is sliced.
# Give it options in the engine's environment, as in  OCRMYPDF_OPTIONS="-l chi_sim+eng"
worker:
  slices: {target: 10s}
  command:
    - sh
    - -c
    - |
      file=$1 type=$2 first=$3 last=$4
      if [ "$type" = application/pdf ]; then
        # ocrmypdf can hang on a damaged PDF.
        pdfinfo "$file" >"$TMPDIR/info" || { [ $? -ge 126 ] && exit 3; exit 2; }
        # --redo-ocr keeps the text that a page has, but refuses forms.
        if grep -q '^Form: *none' "$TMPDIR/info"; then set -- --redo-ocr; else set -- --force-ocr; fi
      else
        set -- --image-dpi 300
      fi
      [ "$last" = 0 ] || set -- "$@" --pages "$first-$last"
      # Tesseract's own time limit would skip a page in silence, also one that was only frozen.
      ocrmypdf -q --output-type pdf --optimize 0 --tesseract-timeout 1000000 --sidecar "$TMPDIR/ocr.txt" \
        "$@" $OCRMYPDF_OPTIONS "$file" "$TMPDIR/ocr.pdf" || exit
      if grep -qF '[skipped page]' "$TMPDIR/ocr.txt"; then echo 'Tesseract skipped a page' >&2; exit 2; fi
      pdftotext -q -enc UTF-8 -f "$first" -l "$last" "$TMPDIR/ocr.pdf" - || exit 15
    - ocrmypdf
    - "{{ input.path }}"
    - "{{ input.type }}"
    - "{{ slice.first ?? 1 }}"
    - "{{ slice.last ?? 0 }}"
  rules:
    - {when: "status == 2 && body contains 'usage: '", then: busy, reason: check OCRMYPDF_OPTIONS}
    - {when: "status == 2", then: fail, reason: ocrmypdf cannot read the file}
    - {when: "status == 8", then: fail, reason: the PDF is encrypted}
    - {when: "status in [1, 3, 5, 9, 126, 127]", then: busy, reason: "check OCRMYPDF_OPTIONS, and that ocrmypdf, poppler and the languages are installed"}
