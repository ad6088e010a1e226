//go:build rocketmq

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
)

// ocrWrapper notes each run's lane and calls the real program. Run N then lasts
// for as long as the file hold.N exists, so that no test depends on OCR being slow.
const ocrWrapper = `#!/bin/sh
here=$(dirname "$0")
number=$(($(wc -l <"$here/runs") + 1))
echo "$GANTRY_LANE" >>"$here/runs"
%q "$@" || exit
while [ -e "$here/hold.$number" ]; do sleep 0.05; done
`

// ocrDesk is an application whose parser is the real ocrmypdf.
type ocrDesk struct {
	*application
	// bin holds the wrapper and its files.
	bin string
}

// newOCRDesk has the files scan.pdf, of five pages, and chat.pdf, of one. It
// returns the text of their pages. The runs with these numbers are held.
func newOCRDesk(t *testing.T, held ...int) (desk ocrDesk, scan, chat []string) {
	t.Helper()
	program, err := exec.LookPath("ocrmypdf")
	require.NoError(t, err, "install ocrmypdf")
	desk = ocrDesk{newApplication(t), t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(desk.bin, "ocrmypdf"), fmt.Appendf(nil, ocrWrapper, program), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(desk.bin, "runs"), nil, 0o600))
	for _, number := range held {
		require.NoError(t, os.WriteFile(desk.hold(number), nil, 0o600))
	}

	// Only the top of each page is scanned, which is quicker to read. The third page keeps its text.
	desk.tool("qpdf", "--empty", "--pages", manuals+"R-data.pdf", "7-12", "--", "text.pdf")
	desk.tool("pdftoppm", "-r", "200", "-H", "560", "-gray", "-png", "text.pdf", "page")
	desk.tool("img2pdf", "-o", "images.pdf", "page-1.png", "page-2.png", "page-4.png", "page-5.png")
	desk.tool("qpdf", "--empty", "--pages", "images.pdf", "1-2", "text.pdf", "3", "images.pdf", "3-4", "--", "scan.pdf")
	desk.tool("img2pdf", "-o", "chat.pdf", "page-6.png")
	pages := desk.pagesOf("text.pdf")
	return desk, pages[:5], pages[5:]
}

func (d ocrDesk) hold(number int) string { return filepath.Join(d.bin, "hold."+strconv.Itoa(number)) }

func (d ocrDesk) release(number int) {
	d.t.Helper()
	require.NoError(d.t, os.Remove(d.hold(number)))
}

// runs lists the lane of each run so far.
func (d ocrDesk) runs() []string {
	text, err := os.ReadFile(filepath.Join(d.bin, "runs"))
	assert.NoError(d.t, err)
	return strings.Fields(string(text))
}

func (d ocrDesk) awaitRun(number int) {
	d.t.Helper()
	eventually(d.t, fmt.Sprint("run ", number, " of ocrmypdf"), func() bool { return len(d.runs()) >= number })
}

func (d ocrDesk) launch(settings string) *process {
	d.t.Helper()
	command := exec.CommandContext(d.t.Context(), binaryPath(d.t), "run", "-c", settings)
	command.Env = append(os.Environ(), "PATH="+d.bin+":"+os.Getenv("PATH"), "OCRMYPDF_OPTIONS=--jobs 1")
	binary := launchCommand(d.t, command)
	binary.awaitReadiness(http.StatusOK)
	return binary
}

func (d ocrDesk) assertRead(name string, pages []string) {
	d.t.Helper()
	text := d.awaitText(name)
	assertEachPageOnceInOrder(d.t, pages, text)
	assert.Equal(d.t, len(pages), strings.Count(text, "\f"), "form feeds")
	assert.NotContains(d.t, text, "skipped")
}

func TestParserOCRmyPDF(t *testing.T) {
	t.Parallel()
	const passed, interrupted = 1, 3
	desk, scan, chat := newOCRDesk(t, passed, interrupted)
	settings := desk.settingsFile(desk.worker("ocrmypdf", "slices: {size: 2}"))
	first := desk.launch(settings)
	desk.upload(desk.bulk, "scan.pdf")

	desk.awaitRun(passed)
	first.awaitState(gantry.StateQueued, desk.upload(desk.urgent, "chat.pdf"))
	desk.release(passed)
	desk.assertRead("chat.pdf", chat)

	desk.awaitRun(interrupted)
	first.kill()
	desk.launch(settings)
	desk.awaitRun(5)
	desk.assertRead("scan.pdf", scan)
	assert.Equal(t, []string{"bulk", "urgent", "bulk", "bulk", "bulk"}, desk.runs(), "of three slices, only the interrupted one runs twice")

	desk.assertBadFilesAreReported("scan.pdf", "UnsupportedImageFormatError")
}

func TestParserOCRmyPDFIsFrozenForAnUrgentFile(t *testing.T) {
	t.Parallel()
	desk, scan, chat := newOCRDesk(t, 1)
	binary := desk.launch(desk.settingsFile("preempt: freeze\n" + desk.worker("ocrmypdf", "slices: off")))
	desk.upload(desk.bulk, "scan.pdf")

	desk.awaitRun(1)
	desk.upload(desk.urgent, "chat.pdf")
	binary.awaitLog("job frozen")
	desk.assertRead("chat.pdf", chat)
	desk.release(1)
	desk.assertRead("scan.pdf", scan)

	assert.Equal(t, []string{"bulk", "urgent"}, desk.runs(), "a frozen run goes on, and is not repeated")
}
