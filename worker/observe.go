package worker

import (
	"io"
	"net/http"
)

// Action is something that a worker is about to do, for [Options.Observe].
// One of Request, Command and Destination is set. They may hold secrets.
type Action struct {
	// Setting is the block that describes it, such as worker.http.poll.
	Setting string
	// Request has no body; see Body.
	Request *http.Request
	// Command is a program and its arguments.
	Command []string
	// Destination is a file or a topic.
	Destination string
	// Body opens what is sent, which has BodySize bytes. It is nil if nothing is.
	Body     func() io.ReadCloser
	BodySize int64
}

// observer may be nil.
type observer func(Action) error

func (o observer) tell(action Action, sent *payload) error {
	if o == nil {
		return nil
	}
	if sent != nil {
		action.Body, action.BodySize = sent.open, sent.size
	}
	return o(action)
}
