package sandbox

import (
	"cmp"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// hookOvertime is how long a stop hook may run past the driver's maximum lifetime. The time that
// the box has left after that is for saving its files, which may end with it.
const hookOvertime = time.Minute

// stopHookTimeoutMS cuts a long timeout short if the box wouldn't outlast it.
func (s *Service) stopHookTimeoutMS(sb store.Sandbox, now time.Time) int64 {
	asked := cmp.Or(sb.Settings.Hooks.TimeoutMS, api.DefaultStopHookTimeoutMS)
	if s.caps.MaxLifetime == 0 {
		return asked
	}
	left := sb.StartedAt.Add(s.caps.MaxLifetime + hookOvertime).Sub(now)
	return min(asked, max(left.Milliseconds(), api.DefaultStopHookTimeoutMS))
}
