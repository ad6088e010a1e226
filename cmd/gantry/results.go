package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

var errResultTooLarge = fmt.Errorf("the result is too large for --json (the limit is %d MiB); get it without that flag", maxAnswer>>20)

// heldResult collects a result that is to go into JSON.
type heldResult struct{ data bytes.Buffer }

func (h *heldResult) Write(data []byte) (int, error) {
	if h.data.Len()+len(data) > maxAnswer {
		return 0, errResultTooLarge
	}
	return h.data.Write(data)
}

// resultJSON has Result if that is UTF-8, and otherwise ResultBase64.
type resultJSON struct {
	Result       string `json:"result,omitempty"`
	ResultBase64 []byte `json:"result_base64,omitempty"`
}

func (h *heldResult) inJSON() resultJSON {
	if utf8.Valid(h.data.Bytes()) {
		return resultJSON{Result: h.data.String()}
	}
	return resultJSON{ResultBase64: h.data.Bytes()}
}

// printJSONLine is for commands that print one value after another.
func printJSONLine(output io.Writer, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return printEncoded(output, encoded)
}
