package config

import (
	"fmt"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/gantry/gantry/internal/template"
)

var (
	methods = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodGet, http.MethodDelete}
	// framingHeaders describe the connection, which is the HTTP client's business.
	framingHeaders = []string{"Connection", "Content-Length", "Transfer-Encoding", "Upgrade"}
	// These show a raw body that has a syntax, in which a message's text would not stay text.
	structuredStart = regexp.MustCompile(`^\s*(\{\s*"|\[|<)`)
	structuredType  = regexp.MustCompile(`(?i)json|xml|urlencoded|multipart`)
)

// requestPlace is where in the settings a request is.
type requestPlace struct {
	path    string
	known   names
	targets []string
}

func (at requestPlace) child(key string) requestPlace {
	at.path = childPath(at.path, key)
	return at
}

func (p *problems) checkRequest(request Request, at requestPlace, verdicts []Verdict) {
	p.checkURL(request.URL, at)
	if !slices.Contains(methods, request.Method) {
		p.add(at.path+".method", fmt.Sprintf("%q cannot carry a job", request.Method), "use one of "+strings.Join(methods, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(request.Query)) {
		p.checkTemplate(at.path+".query."+name, request.Query[name], at.known)
	}
	p.checkHeaders(request.Headers, at)
	p.checkBody(request, at)
	p.checkRules(at.path+".rules", request.Rules, verdicts)
}

// checkURL returns the parsed URL, or nil if it is faulty.
func (p *problems) checkURL(source string, at requestPlace) (parsed *template.URL) {
	const example = "http://127.0.0.1:9000/parse?id={{ id }}"
	path := at.path + ".url"
	if source == "" {
		p.add(path, "the URL is missing", "write one such as "+example)
		return nil
	}
	if p.checkTemplate(path, source, at.known) == nil {
		return nil
	}
	for _, target := range at.targets {
		var err error
		if parsed, err = template.ParseURL(template.WithTarget(source, target)); err == nil {
			continue
		}
		if target == "" {
			p.add(path, err.Error(), "write a URL such as "+example)
		} else {
			p.add(path, fmt.Sprintf("with the target %q, %v", target, err), "write a target such as http://127.0.0.1:9000")
		}
		return nil
	}
	return parsed
}

func (p *problems) checkHeaders(headers map[string]Secret, at requestPlace) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		path, canonical := at.path+".headers."+name, http.CanonicalHeaderKey(name)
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
		default:
			p.checkTemplate(path, string(headers[name]), at.known)
		}
		seen[canonical] = true
	}
}

func (p *problems) checkBody(request Request, at requestPlace) {
	p.checkOneOf(at.path, request.bodies())
	p.checkJSON(at.path+".json", request.JSON, at.known)
	var mediaType string
	for name, value := range request.Headers {
		if http.CanonicalHeaderKey(name) == "Content-Type" {
			mediaType = string(value)
		}
	}
	p.checkText(at.path+".raw", request.Raw, mediaType, at.known)
	if len(request.Multipart) > 0 && mediaType != "" {
		p.add(at.path+".headers", "a form's Content-Type holds its boundary, so the engine sets it", "remove the header")
	}
	for i, part := range request.Multipart {
		p.checkPart(itemPath(at.path+".multipart", i), part, at.known)
	}
}

// checkText checks a body or a field that is sent with no escaping.
func (p *problems) checkText(path, source, mediaType string, known names) {
	parsed := p.checkTemplate(path, source, known)
	if parsed == nil || parsed.Sole() {
		return
	}
	if _, constant := parsed.Constant(); !constant && (structuredStart.MatchString(source) || structuredType.MatchString(mediaType)) {
		p.add(path, "text from a message is not escaped here, and could change the structure around it", "write it with the key json, or as query or multipart")
	}
}

func (p *problems) checkPart(path string, part Part, known names) {
	if part.Name == "" || strings.ContainsAny(part.Name, "\r\n\x00") {
		p.add(path+".name", "the field needs a name on one line", "write a part such as {name: files, file: input}")
	}
	p.checkOneOf(path, setKeys(choice{"value", part.Value != ""}, choice{"json", part.JSON != ""}, choice{"file", part.File != ""}))
	p.checkText(path+".value", part.Value, part.Type, known)
	p.checkJSON(path+".json", part.JSON, known)
	p.checkTemplate(path+".filename", part.Filename, known)
	if part.File != "" && (!slices.Contains(known, part.File) || (part.File != "input" && part.File != "result")) {
		p.add(path+".file", fmt.Sprintf("there is no file called %q here", part.File), "write input in a call, or result in a delivery")
	}
	if _, _, err := mime.ParseMediaType(part.Type); part.Type != "" && (err != nil || !httpguts.ValidHeaderFieldValue(part.Type)) {
		p.add(path+".type", "this is not a media type", "write one such as application/pdf")
	}
}

func (p *problems) checkRules(rulesPath string, rules []Rule, verdicts []Verdict) {
	for i, rule := range rules {
		path := itemPath(rulesPath, i)
		p.checkCondition(path+".when", rule.When)
		p.checkOfAnswer(path+".reason", rule.Reason)
		if !slices.Contains(verdicts, rule.Then) {
			p.add(path+".then", fmt.Sprintf("%q is not an outcome of this step", rule.Then), fmt.Sprintf("use one of %v; pending needs worker.http.poll", verdicts))
		}
	}
}

// uses reports whether any template of the request reads a name.
func (r Request) uses(name string) bool {
	texts, bodies := append(slices.Collect(maps.Values(r.Query)), r.URL, r.Raw), []JSON{r.JSON}
	for _, value := range r.Headers {
		texts = append(texts, string(value))
	}
	for _, part := range r.Multipart {
		texts, bodies = append(texts, part.Value, part.Filename), append(bodies, part.JSON)
	}
	return anyUses(texts, name) || slices.ContainsFunc(bodies, func(body JSON) bool {
		parsed, err := template.ParseJSON(string(body))
		return body != "" && (err != nil || parsed.Uses(name))
	})
}
