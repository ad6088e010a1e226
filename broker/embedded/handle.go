package embedded

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gantry/gantry/broker"
)

// handle names one delivery. Renewing keeps it, so a crash between a renewal
// and the saving of its receipt loses no lease. The token is random, so that a
// receipt from a file that was deleted matches nothing in a new one.
type handle struct{ seq, token int64 }

func (h handle) String() string {
	return strconv.FormatInt(h.seq, 10) + "-" + strconv.FormatInt(h.token, 16)
}

// parseHandle calls a receipt that it cannot read lapsed: it may be from
// another broker, and no second try will make it work.
func parseHandle(receipt broker.Receipt) (handle, error) {
	seqText, tokenText, _ := strings.Cut(receipt.Handle, "-")
	seq, seqErr := strconv.ParseInt(seqText, 10, 64)
	token, tokenErr := strconv.ParseInt(tokenText, 16, 64)
	if seqErr != nil || tokenErr != nil {
		return handle{}, fmt.Errorf("%w: receipt handle %.64q is not from the embedded broker", broker.ErrLapsed, receipt.Handle)
	}
	return handle{seq: seq, token: token}, nil
}
