# OCRmyPDF, as a command. It needs sh, ocrmypdf, qpdf, and poppler's pdfinfo and pdftotext.
# The result is plain text with a form feed after each page, and a PDF is sliced.
# Give it options in the engine's environment, as in  OCRMYPDF_OPTIONS="-l chi_sim+eng"
worker:
  slices: {target: 10s}
  command:
    - sh
    - -c
    - |
      set -e
      file=$1 type=$2 pages=$3 mode='--image-dpi 300'
      if [ "$type" = application/pdf ]; then
        # qpdf would salvage a truncated file, and ocrmypdf can hang on one.
        pdfinfo "$file" >"$TMPDIR/info" || { [ $? -ge 126 ] && exit 3; exit 2; }
        # With its own --pages, ocrmypdf reads every page for each slice. --redo-ocr keeps
        # the text that a page has, but refuses forms, so those are flattened.
        qpdf --warning-exit-0 --generate-appearances --flatten-annotations=all \
          --empty --pages "$file" "$pages" -- "$TMPDIR/slice.pdf"
        file=$TMPDIR/slice.pdf mode=--redo-ocr
      fi
      # Tesseract's own time limit would skip a page in silence, also one that was only frozen.
      ocrmypdf -q --output-type pdf --optimize 0 --tesseract-timeout 1000000 --sidecar "$TMPDIR/ocr.txt" \
        $mode $OCRMYPDF_OPTIONS "$file" "$TMPDIR/ocr.pdf"
      if grep -qF '[skipped page]' "$TMPDIR/ocr.txt"; then echo 'Tesseract skipped a page' >&2; exit 2; fi
      pdftotext -q -raw -enc UTF-8 "$TMPDIR/ocr.pdf" - || { [ $? -ge 126 ] && exit 3; exit 15; }
    - ocrmypdf
    - "{{ input.path }}"
    - "{{ input.type }}"
    - "{{ slice.first ?? 1 }}-{{ slice.last ?? 'z' }}"
  rules:
    - {when: "status == 2 && body contains 'ocrmypdf: error: '", then: busy, reason: check OCRMYPDF_OPTIONS}
    - {when: "status == 2", then: fail, reason: the file cannot be read}
    - when: "status in [1, 3, 5, 9, 126, 127]"
      then: busy
      reason: check OCRMYPDF_OPTIONS, and that ocrmypdf, its languages, qpdf and poppler are installed
