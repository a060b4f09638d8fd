package sandbox

import (
	"testing"
	"time"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/store"
)

func TestAStopHookEndsBeforeItsBoxDoes(t *testing.T) {
	sb := store.Sandbox{StartedAt: time.Now()}
	sb.Settings.Hooks.TimeoutMS = (30 * time.Minute).Milliseconds()
	for _, c := range []struct{ lifetime, age, want time.Duration }{
		{0, time.Hour, 30 * time.Minute},
		{time.Hour, time.Minute, 30 * time.Minute},
		{time.Hour, 50 * time.Minute, 11 * time.Minute},
		{time.Hour, time.Hour, time.Minute},
		{time.Hour, 2 * time.Hour, 10 * time.Second},
	} {
		s := &Service{caps: driver.Capabilities{MaxLifetime: c.lifetime}}
		if got := milliseconds(s.stopHookTimeoutMS(sb, sb.StartedAt.Add(c.age))); got != c.want {
			t.Errorf("%+v: the hook gets %v", c, got)
		}
	}
}
