#!/bin/sh
# Recognises pages FIRST to LAST of PDF_DIR/FILE, and writes TEXT_DIR/FILE.FIRST-LAST.txt.
#
#   ocr.sh [--] PDF_DIR TEXT_DIR FILE FIRST LAST
#
# FILE, FIRST and LAST come from a message, so they are checked, and only ever quoted data.
set -eu

bad_job() { printf '%s\n' "$1" >&2 && exit 65; } # dead-lettered at once
unwell() { printf '%s\n' "$1" >&2 && exit 75; }  # jobs wait, and spend no attempt

[ "${1:-}" != -- ] || shift
[ $# = 5 ] || unwell "usage: ocr.sh PDF_DIR TEXT_DIR FILE FIRST LAST"
pdf_dir=$1 text_dir=$2 file=$3 first=$4 last=$5

for tool in pdfinfo pdftoppm tesseract; do
	command -v "$tool" >/dev/null || unwell "$tool is not installed"
done
[ -d "$pdf_dir" ] || unwell "$pdf_dir is not a folder"
mkdir -p "$text_dir" && [ -w "$text_dir" ] || unwell "cannot write to $text_dir"

case $file in */*) bad_job "file must be a name without a folder" ;; esac
for number in "$first" "$last"; do
	case $number in '' | 0* | *[!0-9]* | ???????*) bad_job "first and last must be page numbers, from 1" ;; esac
done
pdf=$pdf_dir/$file
[ -f "$pdf" ] || bad_job "there is no such file"

# pdfinfo rejects corrupt and encrypted files. A title can imitate its Pages line, but comes before it.
info=$(pdfinfo "$pdf") || bad_job "the file is damaged, encrypted or not a PDF"
pages=$(printf '%s\n' "$info" | sed -n 's/^Pages: *//p' | tail -n 1)
[ "$first" -le "$last" ] && [ "$last" -le "$pages" ] || bad_job "pages $first to $last are not within 1 to $pages"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for page in $(seq "$first" "$last"); do
	pdftoppm -f "$page" -l "$page" -r 200 -gray "$pdf" >"$work/page.pgm"
	OMP_THREAD_LIMIT=1 tesseract "$work/page.pgm" - --dpi 200 >>"$work/text"
	printf '\f' >>"$work/text"
done

# A rename within one folder, so that no reader sees half a result.
cp "$work/text" "$text_dir/.$$.part"
mv "$text_dir/.$$.part" "$text_dir/$file.$first-$last.txt"
