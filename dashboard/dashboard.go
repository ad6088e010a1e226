// Package dashboard is an engine's web page. It is in the binary, and loads
// nothing but its own files and the API beside it.
package dashboard

import (
	"embed"
	"log/slog"
	"net/http"
	"path"
	"strings"

	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

//go:embed assets
var assets embed.FS

//go:embed index.html
var index []byte

// policy has the browser refuse what a fault in the page might let a job's text do.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Additions are the page and its files, for [server.New].
func Additions() []server.Addition {
	return []server.Addition{
		{Pattern: "GET /{$}", Handler: page(http.StatusOK), SignIn: page(http.StatusUnauthorized)},
		{Pattern: "GET /assets/{file}", Handler: http.HandlerFunc(asset), Public: true},
	}
}

// Mount serves the page and the API of an engine under a path such as "/ops/gantry".
// The engine's token and hosts guard both. A nil logger means [slog.Default].
func Mount(mux *http.ServeMux, prefix string, e *engine.Engine, logger *slog.Logger, more ...server.Addition) {
	prefix = strings.TrimSuffix(prefix, "/")
	mux.Handle(prefix+"/", http.StripPrefix(prefix, server.New(e, logger, append(Additions(), more...)...)))
}

func page(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.WriteHeader(status)
		_, _ = w.Write(index)
	}
}

// A system's own table may call a script plain text, which no browser then runs.
var mediaTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func asset(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.PathValue("file"))
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	http.ServeFileFS(w, r, assets, "assets/"+name)
}
