package kube

import (
	"sync"
	"time"
)

// usualWait is how long a step of a start takes without anything being amiss.
const usualWait = 3 * time.Second

// progress holds what a start is waiting for, and tells of it once it has lasted. A nil one is mute.
type progress struct {
	tell func(reason string)

	mu     sync.Mutex
	reason string
	timer  *time.Timer // nil once stopped
	told   bool
}

func (p *progress) set(reason string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if reason == p.reason {
		return
	}
	p.reason = reason
	if p.told { // and now untrue
		p.tell(reason)
		return
	}
	if p.timer != nil {
		p.timer.Stop()
	}
	p.timer = time.AfterFunc(usualWait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.timer != nil {
			p.told = true
			p.tell(p.reason)
		}
	})
}

// stop returns once nothing more will be told.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
}
