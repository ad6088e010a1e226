package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/ledger"
)

func TestCheckNamesEachFault(t *testing.T) {
	probes := http.NewServeMux()
	probes.HandleFunc("GET /free", answering(http.StatusOK, ""))
	probes.HandleFunc("GET /busy", answering(http.StatusServiceUnavailable, ""))
	probes.HandleFunc("POST /", func(http.ResponseWriter, *http.Request) { t.Error("check has made a call") })
	server := httptest.NewServer(probes)
	defer server.Close()
	untrusted := httptest.NewUnstartedServer(probes)
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	fill := strings.NewReplacer("UP", server.URL, "TLS", untrusted.URL, "FILE", filepath.ToSlash(writeFile(t, "file", "x")))
	t.Chdir(t.TempDir())

	for _, c := range []struct {
		settings, want string
		status         int
	}{
		{`worker: {http: {url: "UP/a", idle: {url: "UP/free"}}, deliver: {url: "UP/b"}}`, `(?s)ok +worker +the idle probe .* is free.*ok +delivery`, exitSuccess},
		{`worker: {http: {url: "UP/a", idle: {url: "UP/busy"}}}`, `warning +worker .* is busy`, exitSuccess},
		{`worker: {http: {url: "UP/a", idle: {url: "UP/gone"}}}`, `failed +worker .*worker.http.idle.*405`, exitFailure},
		{`worker: {targets: ["UP", "TLS"], http: {url: "{{ target }}/a"}}`, `ok +worker .*\nfailed +worker +cannot trust`, exitFailure},
		{`worker: {command: [gantry-no-such-program]}`, `failed +worker .*install it`, exitUsage},
		{`worker: {http: {url: "UP"}, input: {path: a, root: gone}}`, `failed +input .*worker.input.root`, exitFailure},
		{`worker: {http: {url: "UP"}, deliver: {folder: out/a}}`, `ok +delivery +out/a will be made`, exitSuccess},
		{`worker: {http: {url: "UP"}, deliver: {folder: "FILE"}}`, `failed +delivery .*worker.deliver.folder`, exitFailure},
		{`{data_dir: "FILE/data", worker: {http: {url: "UP"}}}`, `failed +data folder .*data_dir`, exitFailure},
		{`{broker: {endpoints: ["` + server.Listener.Addr().String() + `"], tls: {ca: gone.pem}}, worker: {http: {url: "UP"}}}`, `broker.tls.ca`, exitUsage},
		{`slot: 1`, `:1: slot: unknown key`, exitUsage},
	} {
		file := writeFile(t, "a.yaml", fill.Replace(c.settings))
		ended := invoke("", "check", "-c", file)
		assert.Equal(t, c.status, ended.status, c.settings)
		assert.Regexp(t, c.want, ended.stdout+ended.stderr)

		var report checkup
		require.NoError(t, json.Unmarshal([]byte(invoke("", "check", "-c", file, "--json").stdout), &report))
		assert.Equal(t, c.status == exitSuccess, report.OK, c.settings)
	}
	made, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, made)
}

func TestCheckLeavesTheLedgerAsItIs(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "ledger.db")
	file := writeFile(t, "a.yaml", fmt.Sprintf(`{data_dir: %q, worker: {publish: {topic: a}}}`, folder))
	expect := func(status int, want string) {
		t.Helper()
		before := readFile(t, path)
		ended := invoke("", "check", "-c", file)
		assert.Equal(t, status, ended.status)
		assert.Contains(t, ended.stdout, want)
		assert.Equal(t, before, readFile(t, path))
		assert.NoFileExists(t, filepath.Join(folder, "broker.db"))
	}
	opened, err := ledger.Open(t.Context(), path, nil)
	require.NoError(t, err)
	require.NoError(t, opened.Close())
	expect(exitSuccess, "is sound")

	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	require.NoError(t, errors.Join(err, db.Close()))
	expect(exitFailure, "newer version")

	require.NoError(t, os.WriteFile(path, []byte("torn"), 0o600))
	expect(exitFailure, path+": the file is damaged")

	lock := flock.New(filepath.Join(folder, "lock"))
	require.NoError(t, lock.Lock())
	expect(exitSuccess, "is in use")
	require.NoError(t, lock.Unlock())
}

// groupLimits is a broker that has these groups. Any call that consumes or sends panics.
type groupLimits struct {
	broker.Broker
	limits map[string]int
}

type limitedConsumer struct {
	broker.Consumer
	limit int
}

func (limitedConsumer) Order() config.Order { return "" }
func (c limitedConsumer) MaxAttempts() int  { return c.limit }
func (limitedConsumer) Sources() []string   { return []string{"broker-a"} }

func (b groupLimits) Subscribe(_ context.Context, subscriptions []broker.Subscription) (consumers []broker.Consumer, err error) {
	for _, subscription := range subscriptions {
		limit, known := b.limits[subscription.Group]
		if !known {
			return nil, fmt.Errorf("%w: no group %s", broker.ErrRefused, subscription.Group)
		}
		consumers = append(consumers, limitedConsumer{limit: limit})
	}
	return consumers, nil
}

func TestCheckGoesOnPastARefusedGroup(t *testing.T) {
	var c checkup
	c.settings.Lanes = []config.Lane{{Name: "a", Group: "gone"}, {Name: "b", Group: "low"}, {Name: "c", Group: "usual"}, {Name: "d", Group: "usual"}}
	c.settings.Broker = &config.Broker{}
	c.testGroups(t.Context(), groupLimits{limits: map[string]int{"low": 2, "usual": usualDeliveries}})
	c.testPositions(t.Context())
	var printed strings.Builder
	require.NoError(t, c.print(&printed))
	assert.Regexp(t, `^failed .*no group gone\nok +lane b.*\nok +lane b.*no strict order\nwarning +lane b.*limit of 2.*\n(ok +lane c.*\n){2}(ok +lane d.*\n){2}`+
		`note .*cannot be verified.*\n.*resetOffsetByTime`, printed.String())
	assert.EqualValues(t, exitUsage, c.status)
}

func TestCheckNamesWhatContradictsAnOrder(t *testing.T) {
	var c checkup
	c.settings.Lanes = []config.Lane{{Name: "a", Group: "g", Order: config.OrderFIFO}, {Name: "b", FairBy: "{{ tag }}"}}
	c.testOrder(c.settings.Lanes[0], "")
	c.testOrder(c.settings.Lanes[1], config.OrderFIFO)
	require.Len(t, c.Findings, 2)
	assert.Contains(t, c.Findings[0].Text, "group g is not a FIFO group")
	assert.Contains(t, c.Findings[1].Text, "remove fair_by")
	assert.EqualValues(t, exitUsage, c.status)
}

func TestWorstWait(t *testing.T) {
	const sliced = `http: {url: "http://a/{{ slice.first }}/{{ slice.last }}"`
	for text, want := range map[string]string{
		`{lanes: [{name: a}], worker: {command: [a]}}`:                                    `one lane`,
		`worker: {command: [a], timeout: 90s}`:                                            `rest of a running job, up to 1m30s .*freeze' would shorten it$`,
		`{preempt: freeze, worker: {command: [a]}}`:                                       `freeze a command$`,
		`{preempt: cancel, worker: {command: [a]}}`:                                       `command takes to stop.*three times`,
		`worker: {slices: {target: 5s}, ` + sliced + `, cooldown: 1m}}`:                   `one slice of about 5s.*for 1m \(cooldown`,
		`worker: {slices: {size: 4}, ` + sliced + `, cooldown: manual}}`:                  `4 pages.*'gantry release', with no limit`,
		`{preempt: never, worker: {slices: {size: 4}, ` + sliced + `}}}`:                  `all the slices.*each up to 15m`,
		`{preempt: cancel, worker: {http: {url: "http://a", idle: {url: "http://a/b"}}}}`: `idle after a hang-up.*says free, up to 15m`,
	} {
		settings, err := config.Parse("", []byte(text))
		require.NoError(t, err)
		assert.Regexp(t, want, worstWait(settings))
	}
}
