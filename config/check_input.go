package config

import (
	"fmt"
	"strings"
)

func (p *problems) checkInput(input Input) {
	at := requestPlace{"worker.input", nil, []string{""}}
	p.checkOneOf(at.path, setKeys(choice{"url", input.URL != ""}, choice{"path", input.Path != ""}))
	p.checkDuration("worker.input.timeout", input.Timeout)
	p.checkTemplate("worker.input.name", input.Name, nil)
	if input.MaxSize < 0 {
		p.add("worker.input.max_size", notPositive.cause, notPositive.fix)
	}
	if input.URL != "" {
		p.checkDownload(input, at)
	} else {
		p.checkUnused(at.path, "url", choice{"headers", len(input.Headers) > 0}, choice{"allow_hosts", len(input.AllowHosts) > 0}, choice{"refresh", input.Refresh != nil})
	}
	if input.Path == "" {
		p.checkUnused(at.path, "path", choice{"root", input.Root != ""})
	} else if p.checkTemplate("worker.input.path", input.Path, nil); input.Root == "" {
		p.add("worker.input.path", "a message could name any file of this machine", "set worker.input.root to the folder that holds the files")
	}
	if input.URL == "" && input.Path == "" && input.Name == "" {
		p.add(at.path, "this does not say where the file is", "set url or path, or remove input if the message's body is the file")
	}
}

func (p *problems) checkDownload(input Input, at requestPlace) {
	switch address := p.checkTemplate("worker.input.url", input.URL, nil); {
	case address == nil:
	case !address.Sole():
		p.checkURL(input.URL, at)
	case len(input.AllowHosts) == 0:
		p.add("worker.input.url", "a message could make the engine reach any host", "list the file servers in worker.input.allow_hosts")
	case len(input.Headers) > 0 && strings.Contains(input.AllowHosts[0], "*"):
		p.add("worker.input.headers", "these go to the first of allow_hosts, and that is a pattern", "put the one host that needs them first")
	}
	for i, entry := range input.AllowHosts {
		if _, ok := parseHostEntry(entry); !ok {
			p.add(itemPath("worker.input.allow_hosts", i), fmt.Sprintf("item %d is not a host", i+1),
				"write one per item with no path, as files.example.com, *.example.com or 10.0.0.5:9000")
		}
	}
	p.checkHeaders(input.Headers, at)
	if input.Refresh != nil {
		p.checkRequest(input.Refresh.Request, at.child("refresh"), []Verdict{Done, Again, Fail})
		p.checkOfAnswer("worker.input.refresh.result", input.Refresh.Result)
	}
}
