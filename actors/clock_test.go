package actors

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
)

type signals []string

func (s *signals) Freeze() { *s = append(*s, "freeze") }
func (s *signals) Thaw()   { *s = append(*s, "thaw") }

func TestAFrozenJobsTimeOutStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, r := time.Now(), &run{}
		r.ctx.Context, r.cancel = context.WithCancelCause(t.Context())
		r.deadline = began.Add(time.Minute)
		r.startClock()

		time.Sleep(20 * time.Second)
		r.freeze()
		var process signals
		r.Freezes(&process)
		time.AfterFunc(time.Hour, r.thaw)
		r.AwaitThaw(&r.ctx)
		assert.Equal(t, time.Hour+20*time.Second, time.Since(began))

		<-r.ctx.Done()
		assert.Equal(t, time.Hour, r.frozenFor())
		assert.Equal(t, time.Hour+time.Minute, time.Since(began))
		assert.ErrorIs(t, context.Cause(&r.ctx), gantry.ErrTimeout)
		synctest.Wait()
		assert.Equal(t, signals{"freeze", "thaw"}, process, "a process that starts while the job is frozen is stopped too")
	})
}
