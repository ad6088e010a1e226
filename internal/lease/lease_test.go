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
	due   time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, now: time.Unix(1000, 0)}
	f.Table = lease.NewTable(func(now time.Time, _ *lease.Lease[string]) (time.Time, time.Duration) {
		if f.due.After(now) {
			return f.due, lease.Term
		}
		return now, lease.Term
	})
	f.lease = &lease.Lease[string]{Receipt: broker.Receipt{Handle: "h1", First: "h1"}, Expires: f.now.Add(9 * time.Second), RenewAt: f.now.Add(3 * time.Second)}
	f.Add(f.now, f.lease)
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

func TestRenewsEveryThirdOfATermWithTheNewestHandle(t *testing.T) {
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

func TestLongWaitIsCoveredInHopsBelowTheBrokersCap(t *testing.T) {
	f := newFixture(t)
	f.due = f.now.Add(30 * time.Hour)
	f.Extend(f.now, f.lease)
	var lengths []time.Duration
	for range 3 {
		require.True(t, f.now.Before(f.lease.Expires))
		call := f.call(lease.Renew, "h1")
		lengths = append(lengths, call.Length)
		f.answer(call, "h1", nil)
		f.Extend(f.now, f.lease)
		require.Empty(t, f.Calls, "a lease that is long enough was renewed again")
		f.wake()
	}
	require.Equal(t, []time.Duration{12 * time.Hour, 12 * time.Hour, 6*time.Hour + 40*time.Minute + lease.Term}, lengths)
	require.True(t, f.now.After(f.due))
}
