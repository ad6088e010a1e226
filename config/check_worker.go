package config

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/gantry/gantry/internal/template"
)

const fixExpression = `mend it, or write {{ "{{" }} for literal braces`

var (
	methods = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodGet, http.MethodDelete}
	// framingHeaders describe the connection, which is the HTTP client's business.
	framingHeaders = []string{"Connection", "Content-Length", "Transfer-Encoding", "Upgrade"}
)

func (p *problems) checkWorker(worker Worker, lanes []Lane) {
	p.checkDuration("worker.timeout", worker.Timeout)
	if kinds := worker.kinds(); len(kinds) > 1 {
		p.add("worker", kinds[0]+" and "+kinds[1]+" are both set", "keep one")
	}
	if worker.Publish != nil {
		p.checkPublish(*worker.Publish, lanes)
	}
	if worker.HTTP != nil {
		p.checkHTTP(*worker.HTTP)
	}
	for i, source := range worker.Command {
		path := itemPath("worker.command", i)
		argument, err := template.ParseArgument(source, false)
		if err != nil {
			p.add(path, err.Error(), fixExpression)
		} else if program, constant := argument.Constant(); i == 0 && (!constant || program == "") {
			p.add(path, "the program must be named in plain text", "give its name or path, and use expressions only in its arguments")
		}
	}
}

func (p *problems) checkHTTP(worker HTTP) {
	p.checkURL("worker.http.url", worker.URL, "http://127.0.0.1:9000/parse?id={{ id }}")
	p.checkDuration("worker.http.cooldown", worker.Cooldown)
	p.checkHeaders("worker.http.headers", worker.Headers)
	if !slices.Contains(methods, worker.Method) {
		p.add("worker.http.method", fmt.Sprintf("%q cannot carry a job", worker.Method), "use one of "+strings.Join(methods, ", "))
	}
	if worker.Idle == nil {
		return
	}
	if probe := p.checkURL("worker.http.idle.url", worker.Idle.URL, "http://127.0.0.1:9000/idle"); probe != nil && !probe.Constant() {
		p.add("worker.http.idle.url", "the probe asks about the worker, and has no job", "remove the {{ expression }}")
	}
	if worker.Idle.When != "" {
		if _, err := template.ParseCondition(worker.Idle.When); err != nil {
			p.add("worker.http.idle.when", err.Error(), `write a condition such as "len(json.data) == 0"`)
		}
	}
}

// checkURL returns the parsed URL, or nil if it is faulty.
func (p *problems) checkURL(path, source, example string) *template.URL {
	if source == "" {
		p.add(path, "the URL is missing", "write one such as "+example)
		return nil
	}
	parsed, err := template.ParseURL(source)
	if err != nil {
		p.add(path, err.Error(), "write a URL such as "+example)
	}
	return parsed
}

func (p *problems) checkHeaders(headersPath string, headers map[string]Secret) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		path, canonical := childPath(headersPath, name), http.CanonicalHeaderKey(name)
		value, err := template.ParseHeader(string(headers[name]))
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			p.add(path, "this cannot name a header", `use letters, digits and "-"`)
		case seen[canonical]:
			p.add(path, "the header is already set in another letter case", "keep one of the two")
		case slices.Contains(framingHeaders, canonical):
			p.add(path, "the engine sets this header itself", "remove it")
		case err != nil:
			p.add(path, err.Error(), "mend the value")
		case canonical == "Host":
			if host, constant := value.Constant(); !constant || !httpguts.ValidHostHeader(host) {
				p.add(path, "this must be a host name, and a message may not choose it", "write it in plain text")
			}
		}
		seen[canonical] = true
	}
}
