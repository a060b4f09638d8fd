package main

import (
	"fmt"
	"strconv"
	"strings"
)

// report is the outcome of a run.
type report struct {
	Machine  string   `json:"machine"`
	Versions []string `json:"versions"`
	Quick    bool     `json:"quick"`
	Results  []result `json:"results"`
}

func (r report) markdown() string {
	var b strings.Builder
	line := func(cells ...string) { fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | ")) }
	line("Work", "Samples", "Floor", "Sandlot", "p95", "Docker", "p95", "Ratio", "Target")
	line("---", "--:", "---", "--:", "--:", "--:", "--:", "--:", "---")
	for _, res := range r.Results {
		floor := res.Floor.median(res.Unit)
		if res.Floor != nil {
			floor += " (" + res.Floor.Name + ")"
		}
		line(res.Name, strconv.Itoa(len(res.Sandlot.Samples)), floor,
			res.Sandlot.median(res.Unit), res.Sandlot.p95(), res.Docker.median(res.Unit), res.Docker.p95(),
			res.ratio(), res.verdict())
	}
	fmt.Fprintf(&b, "\n%s.\n%s.\n", r.Machine, strings.Join(r.Versions, ", "))
	if r.Quick {
		b.WriteString("This was a quick run: it shows that the work succeeds, and its figures mean nothing.\n")
	}
	return b.String()
}

func (s *summary) median(u unit) string {
	if s == nil {
		return ""
	}
	return figure(s.Median) + " " + string(u)
}

func (s *summary) p95() string {
	if s == nil || len(s.Samples) == 1 {
		return ""
	}
	return figure(s.P95)
}

func (r result) ratio() string {
	if r.Docker == nil {
		return ""
	}
	return figure(r.Ratio) + "×"
}

func (r result) verdict() string {
	switch {
	case r.Ceiling != 0 && r.Sandlot.Median <= r.Ceiling*r.Floor.Median:
		return fmt.Sprintf("at most %g× the floor, met at %s×", r.Ceiling, figure(r.Sandlot.Median/r.Floor.Median))
	case r.Ceiling != 0:
		return fmt.Sprintf("at most %g× the floor, **missed** at %s×", r.Ceiling, figure(r.Sandlot.Median/r.Floor.Median))
	case r.Limit != 0 && r.Sandlot.Median < r.Limit:
		return fmt.Sprintf("under %g, met", r.Limit)
	case r.Limit != 0:
		return fmt.Sprintf("under %g, **missed**", r.Limit)
	case r.Target == 0 || r.Docker == nil:
		return ""
	case r.Ratio >= r.Target:
		return fmt.Sprintf("%g×, met", r.Target)
	default:
		return fmt.Sprintf("%g×, **missed**", r.Target)
	}
}

// figure keeps about three significant digits, and never uses an exponent.
func figure(v float64) string {
	switch {
	case v < 10:
		return fmt.Sprintf("%.2f", v)
	case v < 100:
		return fmt.Sprintf("%.1f", v)
	default:
		return fmt.Sprintf("%.0f", v)
	}
}
