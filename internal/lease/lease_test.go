package lease_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lease"
)

type fixture struct {
	*lease.Table[string]
	t     *testing.T
	now   time.Time
	lease *lease.Lease[string]
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Table: lease.NewTable[string](), t: t, now: time.Unix(1000, 0)}
	f.lease = f.Add(f.now, "job", 0, broker.Receipt{Handle: "h1", First: "h1"}, f.now.Add(9*time.Second))
	return f
}

// call returns the only call asked for.
func (f *fixture) call(verb lease.Verb, handle string) lease.Call[string] {
	f.t.Helper()
	require.Len(f.t, f.Calls, 1)
	call := f.Calls[0]
	f.Calls = nil
	require.Equal(f.t, verb, call.Verb)
	require.Equal(f.t, handle, call.Receipt.Handle)
	return call
}

func (f *fixture) wake() time.Duration {
	wait := f.Wake().Sub(f.now)
	f.now = f.Wake()
	f.Tick(f.now)
	return wait
}

func (f *fixture) answer(call lease.Call[string], handle string, err error) lease.Fate {
	return f.Answer(f.now, lease.Answer[string]{Call: call, Renewed: broker.Receipt{Handle: handle, First: "h1"}, Err: err})
}

func TestRenewsAfterAThirdWithTheNewestHandle(t *testing.T) {
	f := newFixture(t)
	require.Equal(t, 3*time.Second, f.wake())
	f.answer(f.call(lease.Renew, "h1"), "h2", nil)
	require.Equal(t, 10*time.Second, f.wake())
	require.Equal(t, lease.Term, f.call(lease.Renew, "h2").Length)
}

func TestAckWaitsForARenewalUnderWay(t *testing.T) {
	f := newFixture(t)
	f.wake()
	renewal := f.call(lease.Renew, "h1")
	f.Settle(f.now, f.lease, lease.Ack)
	require.Empty(t, f.Calls)
	f.answer(renewal, "h2", nil)
	require.Equal(t, lease.Settled, f.answer(f.call(lease.Ack, "h2"), "", nil))
	require.Zero(t, f.Len())
	require.Zero(t, f.Wake())
}

func TestFailedRenewalKeepsTheHandleUntilTheLeaseEnds(t *testing.T) {
	f := newFixture(t)
	f.wake()
	expires, away := f.lease.Expires, errors.New("away")
	require.Equal(t, lease.Troubled, f.answer(f.call(lease.Renew, "h1"), "", away))
	for fate := lease.Held; fate != lease.Lapsed; {
		require.LessOrEqual(t, f.wake(), time.Second)
		fate = f.answer(f.call(lease.Renew, "h1"), "", away)
	}
	require.WithinRange(t, f.now, expires, expires.Add(time.Second))
}

func TestRefusedHandleLapsesAtOnce(t *testing.T) {
	f := newFixture(t)
	f.Settle(f.now, f.lease, lease.Ack)
	require.Equal(t, lease.Lapsed, f.answer(f.call(lease.Ack, "h1"), "", broker.ErrLapsed))
}

func TestBuriesBeforeItAcks(t *testing.T) {
	f := newFixture(t)
	f.Settle(f.now, f.lease, lease.Bury)
	require.Equal(t, lease.Troubled, f.answer(f.call(lease.Bury, "h1"), "", errors.New("away")))
	f.wake()
	require.Equal(t, lease.Buried, f.answer(f.call(lease.Bury, "h1"), "", nil))
	f.call(lease.Ack, "h1")
}

func TestReleaseIsNeverEarly(t *testing.T) {
	f := newFixture(t)
	f.Release(f.now, f.lease, f.now.Add(time.Hour))
	require.Equal(t, time.Hour, f.call(lease.Release, "h1").Length)
}
