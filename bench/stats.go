package main

import (
	"math"
	"slices"
)

// unit is what a row's samples count.
type unit string

const (
	milliseconds       unit = "ms"
	mebibytes          unit = "MiB"
	mebibytesPerSecond unit = "MiB/s"
	percentOfACore     unit = "% of a core"
)

func (u unit) moreIsBetter() bool { return u == mebibytesPerSecond }

// advantage returns how many times better a is than b.
func (u unit) advantage(a, b float64) float64 {
	if u.moreIsBetter() {
		return a / b
	}
	return b / a
}

// summary is one contestant's figures in one row.
type summary struct {
	Name    string    `json:"name"`
	Median  float64   `json:"median"`
	P95     float64   `json:"p95"` // at least 95% of the samples are this good
	Samples []float64 `json:"samples"`
}

// summarize returns nil for a contestant that took no part.
func summarize(c *contestant, u unit) *summary {
	n := len(c.samples)
	if n == 0 {
		return nil
	}
	bestFirst := slices.Sorted(slices.Values(c.samples))
	if u.moreIsBetter() {
		slices.Reverse(bestFirst)
	}
	return &summary{
		Name:    c.name,
		Median:  (bestFirst[(n-1)/2] + bestFirst[n/2]) / 2,
		P95:     bestFirst[int(math.Ceil(float64(95*n)/100))-1],
		Samples: c.samples,
	}
}

// result is a measured row.
type result struct {
	Name    string   `json:"name"`
	Unit    unit     `json:"unit"`
	Sandlot *summary `json:"sandlot"`
	Docker  *summary `json:"docker,omitempty"`
	Floor   *summary `json:"floor,omitempty"`
	Ratio   float64  `json:"ratio,omitempty"` // how many times better Sandlot's median is than Docker's
	Target  float64  `json:"target,omitempty"`
	Ceiling float64  `json:"ceiling,omitempty"`
	Limit   float64  `json:"limit,omitempty"`
}

func newResult(r row, ours, rival, floor *contestant) result {
	res := result{
		Name: r.name, Unit: r.unit, Target: r.target, Ceiling: r.ceiling, Limit: r.limit,
		Sandlot: summarize(ours, r.unit), Docker: summarize(rival, r.unit), Floor: summarize(floor, r.unit),
	}
	if res.Docker != nil {
		res.Ratio = r.unit.advantage(res.Sandlot.Median, res.Docker.Median)
	}
	return res
}
