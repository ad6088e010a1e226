package pdfpages

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	catalog = "<</Type/Catalog/Pages 2 0 R>>"
	onePage = "<</Type/Pages/Count 1/Kids[3 0 R]>>"
	page    = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>"
)

// revise appends a revision to pdf. Objects are numbered from 1, and an empty one is left as it was.
// In the trailer, SELF stands for the offset of the revision's own cross-reference table.
func revise(pdf, eol, trailer string, objects ...string) string {
	var out strings.Builder
	out.WriteString(pdf)
	xref := "xref" + eol + "0 1" + eol + "0000000000 65535 f\r\n"
	for i, o := range objects {
		if o != "" {
			xref += fmt.Sprintf("%d 1%s%010d 00000 n\r\n", i+1, eol, out.Len())
			fmt.Fprintf(&out, "%d 0 obj%s%s%[2]sendobj%[2]s", i+1, eol, o)
		}
	}
	if !strings.Contains(trailer, "/Size") {
		trailer += fmt.Sprintf("/Size %d", len(objects)+1)
	}
	trailer = strings.ReplaceAll(trailer, "SELF", fmt.Sprint(out.Len()))
	fmt.Fprintf(&out, "%strailer%s<</Root 1 0 R%s>>%[2]sstartxref%[2]s%[4]d%[2]s%%%%EOF%[2]s", xref, eol, trailer, out.Len())
	return out.String()
}

func build(objects ...string) string { return revise("%PDF-1.7\n", "\n", "", objects...) }

func stream(keys, data string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", keys, len(data), data)
}

// updated has one page in its first revision and two in its second.
func updated() string {
	first := build(catalog, onePage, page)
	prev := fmt.Sprint("/Prev ", strings.Index(first, "xref"))
	return revise(first, "\n", prev, "", "<</Type/Pages/Count 2/Kids[3 0 R 4 0 R]>>", "", page)
}

// shifted makes every offset in pdf wrong.
func shifted(pdf string) string {
	return strings.Replace(pdf, "\n", "\n%thirty bytes that shift offsets\n", 1)
}

// packed has n pages, each in an object stream of its own that unpacks to more than padding bytes.
func packed(n, padding int) string {
	var data bytes.Buffer
	w := zlib.NewWriter(&data)
	fmt.Fprint(w, "0 0 ", page, strings.Repeat(" ", padding))
	_ = w.Close()

	var kids, pages string
	for i := range n {
		kids += fmt.Sprintf("%d 0 R ", n+3+i)
		pages += fmt.Sprintf("02%08x", 3+i)
	}
	objects := []string{catalog, fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", n, kids)}
	for range n {
		objects = append(objects, stream("/Type/ObjStm/N 1/First 4/Filter/FlateDecode", data.String()))
	}
	pdf, xref := "%PDF-1.7\n", "0000000000"
	for i, o := range objects {
		xref += fmt.Sprintf("01%08x", len(pdf))
		pdf += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, o)
	}
	keys := fmt.Sprintf("/Type/XRef/Root 1 0 R/W[1 4 0]/Size %d/Filter/ASCIIHexDecode", 2*n+3)
	return pdf + fmt.Sprintf("%d 0 obj\n%s\nendobj\nstartxref\n%d\n%%%%EOF\n", 2*n+3, stream(keys, xref+pages+">"), len(pdf))
}

func written(t *testing.T, pages int) string {
	doc := fpdf.New("P", "mm", "A4", "")
	for range pages {
		doc.AddPage()
	}
	var out strings.Builder
	require.NoError(t, doc.Output(&out))
	return out.String()
}

// fixture returns one of the three-page files that qpdf wrote with --object-streams=generate.
func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name+".pdf"))
	require.NoError(t, err)
	return string(data)
}

func count(ctx context.Context, pdf string) (int, error) {
	return Count(ctx, strings.NewReader(pdf), int64(len(pdf)))
}

func TestCount(t *testing.T) {
	for name, c := range map[string]struct {
		pdf  string
		want int
	}{
		"fpdf":               {written(t, 300), 300},
		"2.0, object stream": {fixture(t, "objstm"), 3},
		"object streams":     {packed(5, 0), 5},
		"linearized":         {fixture(t, "linearized"), 3},
		"RC4-40":             {fixture(t, "rc4-40"), 3},
		"RC4-128":            {fixture(t, "rc4-128"), 3},
		"AES-128":            {fixture(t, "aes-128"), 3},
		"AES-256":            {fixture(t, "aes-256"), 3},
		"updated":            {updated(), 2},
		"BOM":                {"\ufeff" + fixture(t, "linearized"), 3},
		"junk around":        {strings.Repeat("junk\n", 400) + updated() + "<html>", 2},
		"NULs after":         {fixture(t, "objstm") + strings.Repeat("\x00", 100_000), 3},
		"CRLF":               {revise("%PDF-1.4\r\n", "\r\n", "", catalog, onePage, page), 1},
		"wrong offsets":      {shifted(updated()), 2},
		"huge /Size":         {revise("%PDF-1.4\n", "\n", "/Size 2000000000", catalog, onePage, page), 1},
		"attached PDF":       {build(catalog, onePage, page, stream("", updated())), 1},
		"nested, indirect":   {build(catalog, "<</Count 5 0 R/Kids 6 0 R>>", page, onePage, "3", "[4 0 R 3 0 R 3 0 R]"), 3},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := count(t.Context(), c.pdf)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestCountRefuses(t *testing.T) {
	random := make([]byte, 5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	linearized := fixture(t, "linearized")
	tree := func(keys string) string { return build(catalog, "<</Type/Pages"+keys+">>", page) }

	for name, c := range map[string]struct {
		pdf  string
		want error
	}{
		"empty":                  {"", errEmpty},
		"random":                 {string(random), errNotPDF},
		"user password":          {fixture(t, "user-password"), errEncrypted},
		"truncated":              {written(t, 9)[:900], errTruncated},
		"truncated update":       {updated()[:len(updated())-99], errTruncated},
		"truncated linearized":   {linearized[:len(linearized)-99], errTruncated},
		"first-page trailer":     {"%PDF-1.4\nxref\n0 0\ntrailer<<>>\nstartxref\n0\n%%EOF\n", errTruncated},
		"no pages":               {tree("/Count 0/Kids[]"), errNoPages},
		"low /Count":             {tree("/Count 1/Kids[3 0 R 3 0 R]"), errPageTree},
		"huge /Count":            {tree("/Count 2000000000/Kids[3 0 R]"), errPageTree},
		"missing page":           {tree("/Count 2/Kids[3 0 R 9 0 R]"), errPageTree},
		"cyclic tree":            {tree("/Count 1/Kids[2 0 R]"), errPageTree},
		"deep nesting":           {tree("/Count 1/Kids" + strings.Repeat("[", 1<<20)), errPageTree},
		"cyclic /Prev":           {revise("%PDF-1.4\n", "\n", "/Prev SELF", catalog, onePage, page), errDamaged},
		"repair with attachment": {shifted(build(catalog, onePage, page, stream("", updated()))), errDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := count(t.Context(), c.pdf)
			require.ErrorIs(t, err, c.want)
			assert.Zero(t, got)
		})
	}
}

type readerFunc func([]byte, int64) (int, error)

func (f readerFunc) ReadAt(p []byte, off int64) (int, error) { return f(p, off) }

func TestCountStopsAtAnyRead(t *testing.T) {
	pdf := strings.NewReader(updated())
	errDisk := errors.New("disk failed")
	for _, want := range []error{context.Canceled, errDisk} {
		for at := 1; ; at++ {
			ctx, cancel := context.WithCancel(t.Context())
			reads := 0
			_, err := Count(ctx, readerFunc(func(p []byte, off int64) (int, error) {
				if reads++; reads == at {
					if errors.Is(want, errDisk) {
						return 0, errDisk
					}
					cancel()
				}
				return pdf.ReadAt(p, off)
			}), pdf.Size())
			cancel()
			if reads < at {
				require.NoError(t, err)
				break
			}
			require.ErrorIs(t, err, want)
			require.Equal(t, at, reads)
		}
	}
}

// large has one page and n streams of size bytes, whose dictionaries contain the word "stream".
func large(n, size int) *strings.Reader {
	objects := []string{catalog, onePage, page}
	data := stream("/Subtype/application#2Foctet-stream/Note("+strings.Repeat("n", 2000)+")", strings.Repeat("x", size))
	for range n {
		objects = append(objects, data)
	}
	return strings.NewReader(build(objects...))
}

// This fails if a new pdfcpu no longer seeks the way that skimmer relies on.
func TestCountSkipsContent(t *testing.T) {
	pdf, read := large(4, 4<<20), 0
	got, err := Count(t.Context(), readerFunc(func(p []byte, off int64) (int, error) {
		read += len(p)
		return pdf.ReadAt(p, off)
	}), pdf.Size())
	require.NoError(t, err)
	assert.Equal(t, 1, got)
	assert.Less(t, read, 2<<20)
}

func FuzzCount(f *testing.F) {
	for _, pdf := range []string{updated(), packed(2, 0), fixture(f, "linearized"), fixture(f, "aes-128")} {
		f.Add(pdf)
	}
	f.Fuzz(func(t *testing.T, pdf string) {
		got, err := count(t.Context(), pdf)
		assert.Equal(t, err == nil, got > 0)
		assert.NotErrorIs(t, err, io.EOF)
	})
}

func BenchmarkCount200MB(b *testing.B) {
	for name, streams := range map[string]int{"attachment": 1, "images": 200} {
		b.Run(name, func(b *testing.B) {
			pdf := large(streams, 200<<20/streams)
			b.ReportAllocs()
			for b.Loop() {
				_, err := Count(b.Context(), pdf, pdf.Size())
				require.NoError(b, err)
			}
		})
	}
}
